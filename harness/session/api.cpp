// The functions of <kernelgate/kernelgate.hpp>.

#include <ostream>
#include <utility>

#include "formats/console.hpp"
#include "gate/judge.hpp"
#include "kernelgate/kernelgate.hpp"
#include "session/harness.hpp"

namespace kernelgate {

namespace internal {

struct ResultData {
  Measurement measurement;
  Row row;
};

namespace {

Result TakeResult(const Body& body, const Options::Values& options, Calls calls) {
  Harness& harness = Harness::Get();
  auto data = std::make_shared<ResultData>();
  std::string& name = data->row.name;
  name = !options.name.empty() ? options.name : calls == Calls::kOnce ? "trace" : "measure";
  if (harness.host) name = harness.host->name_row(name);
  try {
    data->measurement = harness.meter().Take(body, options, name, calls);
    data->row = JudgeGpuRow(data->row, data->measurement, options, harness.settings().gate);
    if (!harness.host) harness.KeepLoose(data->row);
  } catch (const Error& bad_environment) {
    data->measurement = NotMeasured(Outcome::kInvalid, bad_environment.what());
    data->row = JudgeGpuRow(data->row, data->measurement, options, {});
  }
  if (harness.host) harness.host->take_row(data->row);
  return Result(std::move(data));
}

}  // namespace
}  // namespace internal

void Initialize(int* argc, char** argv) {
  try {
    internal::Harness::Get().Initialize(argc, argv);
  } catch (const Error& error) {
    internal::ExitInvalid(error.what());
  }
}

Result Trace(const std::function<void()>& body, const Options& options) {
  return internal::TakeResult(body, options.values(), internal::Calls::kOnce);
}

Result Measure(const std::function<void()>& body, const Options& options) {
  return internal::TakeResult(body, options.values(), internal::Calls::kRepeated);
}

Result::Result(std::shared_ptr<const internal::ResultData> data) : data_(std::move(data)) {}

double Result::Value(std::string_view metric) const {
  return internal::Metric::Parse(metric).Read(data_->measurement).value;
}

Judgement Result::Judge(std::string_view limit) const {
  try {
    const internal::Limit parsed = internal::ParseLimit(limit);
    // A result has no counters of its own, so a misspelling shows even without a GPU.
    if (!internal::KnownUnit(parsed.metric)) internal::ThrowUnknownMetric(parsed.metric, {});
    if (!data_->measurement.HasCounts()) return {data_->row.verdict, data_->row.reason};
    const internal::Check check = CheckLimit(parsed, data_->row, &data_->measurement);
    return {check.verdict, check.Explanation()};
  } catch (const Error& error) {
    return {Verdict::kInvalid, error.what()};
  }
}

std::vector<Activity> Result::activities() const {
  const internal::Measurement& measurement = data_->measurement;
  if (!measurement.HasCounts()) throw Error(measurement.reason);
  if (!measurement.log.complete()) {
    throw Error("The call did too much to be listed. Use Value(), or trace a smaller part of it.");
  }
  std::vector<Activity> activities;
  activities.reserve(measurement.log.steps.size());
  for (const internal::Step& step : measurement.log.steps) activities.push_back(ToActivity(step));
  return activities;
}

Verdict Result::verdict() const { return data_->row.verdict; }

std::vector<std::string> Result::problems() const { return data_->row.Problems(); }

const std::vector<std::string>& Result::warnings() const {
  return data_->measurement.summary.warnings;
}

std::ostream& operator<<(std::ostream& out, const Result& result) {
  PrintRow(result.data_->row, out);
  for (const std::string& problem : result.problems()) out << "  " << problem << '\n';
  return out;
}

}  // namespace kernelgate
