#include "kernelgate/result.hpp"

#include <ostream>
#include <utility>

#include "base/statistics.hpp"
#include "formats/console_row.hpp"
#include "formats/observation_json.hpp"
#include "session/judging.hpp"

namespace kernelgate {

Result::Result(std::shared_ptr<const internal::ResultData> data) : data_(std::move(data)) {}

double Result::Value(std::string_view metric) const { return Read(metric).value; }

Estimate Result::Read(std::string_view metric) const {
  const internal::Metric parsed(metric);
  if (parsed.kind() == internal::Metric::Kind::kOwnCounter)
    throw Error(internal::ExplainUnknownMetric(metric));
  return parsed.EstimateIn(*data_->judged.observation);
}

Judgement Result::Judge(std::string_view limit) const {
  try {
    const internal::Limit parsed = internal::ParseLimit(limit);
    // A result has no counters of its own, so a misspelling shows even without a GPU.
    if (parsed.metric.kind() == internal::Metric::Kind::kOwnCounter)
      return {Verdict::kInvalid, internal::ExplainUnknownMetric(parsed.metric.text())};
    if (const auto& failure = data_->measurement.seen.failure)
      return {failure->verdict(), failure->message};
    const internal::Check check = CheckMeasurement(parsed, *data_);
    return {check.verdict, check.Explanation()};
  } catch (const Error& error) {
    return {Verdict::kInvalid, error.what()};
  }
}

std::vector<Activity> Result::activities() const {
  const internal::Measurement& measurement = data_->measurement;
  if (measurement.seen.failure) throw Error(measurement.seen.failure->message);
  if (!measurement.log.complete()) {
    throw Error("The call did too much to be listed. Use Value(), or trace a smaller part of it.");
  }
  std::vector<Activity> activities;
  activities.reserve(measurement.log.steps.size());
  for (const internal::Step& step : measurement.log.steps) activities.push_back(ToActivity(step));
  return activities;
}

Verdict Result::verdict() const { return data_->judged.verdict(); }

std::vector<std::string> Result::problems() const { return data_->judged.Problems(); }

const std::vector<std::string>& Result::warnings() const { return data_->messages; }

std::ostream& operator<<(std::ostream& out, const Result& result) {
  const internal::Judged& judged = result.data_->judged;
  PrintRow(judged, out);
  std::vector<std::string> problems = judged.Problems();
  problems.resize(problems.size() - judged->Uncertainties().size());  // The row has shown those.
  for (const std::string& problem : problems) out << "  " << problem << '\n';
  return out;
}

namespace internal {

const Values& ValuesOf(const Result& result) { return ResultData::Of(result).judged->values; }

const std::string& NameOf(const Result& result) { return ResultData::Of(result).judged->name; }

std::string ToJson(const Result& result) {
  return Dump(JudgedToJson(ResultData::Of(result).judged));
}

Seconds TimeQuantile(const Result& result, double fraction) {
  if (!(fraction >= 0 && fraction <= 1)) throw Error("A quantile must lie between 0 and 1.");
  result.Value("gpu_time");  // Throws the reason why there is none.
  return Seconds(Quantile(ResultData::Of(result).judged->calls.at("gpu_time"), fraction));
}

}  // namespace internal
}  // namespace kernelgate
