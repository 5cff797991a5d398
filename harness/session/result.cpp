#include "kernelgate/result.hpp"

#include <ostream>
#include <sstream>
#include <utility>

#include "base/statistics.hpp"
#include "formats/console_row.hpp"
#include "formats/observation_json.hpp"
#include "session/judging.hpp"

namespace kernelgate {
namespace {

std::optional<std::string> WhyUnknown(const internal::Metric& metric,
                                      const internal::ResultData& data) {
  const internal::Values& values = data.judged->values;
  if (metric.kind() != internal::Metric::Kind::kOwnCounter || values.count(metric.text()) > 0)
    return std::nullopt;
  return internal::ExplainUnknownMetric(metric.text(), values);
}

}  // namespace

Result::Result(std::shared_ptr<const internal::ResultData> data) : data_(std::move(data)) {}

double Result::Value(std::string_view metric) const { return Read(metric).value; }

Estimate Result::Read(std::string_view metric) const {
  const internal::Metric parsed(metric);
  if (const auto unknown = WhyUnknown(parsed, *data_)) throw Error(*unknown);
  return parsed.EstimateIn(*data_->judged.observation);
}

Judgement Result::Judge(std::string_view limit) const {
  try {
    const internal::Limit parsed = internal::ParseLimit(limit);
    // First, so that a misspelling shows even without a GPU.
    if (const auto unknown = WhyUnknown(parsed.metric, *data_))
      return {Verdict::kInvalid, *unknown};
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
  for (const internal::Step& step : measurement.log.steps) {
    Activity& activity = activities.emplace_back(ToActivity(step));
    activity.start = step.record.start - measurement.log.steps.front().record.start;
    activity.duration = step.record.end - step.record.start;
  }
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

void RequireOwnNames(const Values& counters) {
  for (const auto& counter : counters) {
    if (Metric(counter.first).kind() != Metric::Kind::kOwnCounter)
      throw Error("'" + counter.first +
                  "' is a metric of kernelgate. Give your counter another name.");
  }
}

std::string TextOfRow(const Result& result) {
  std::ostringstream text;
  PrintRow(ResultData::Of(result).judged, text);
  return text.str();
}

Seconds TimeQuantile(const Result& result, double fraction) {
  if (!(fraction >= 0 && fraction <= 1)) throw Error("A quantile must lie between 0 and 1.");
  result.Value("gpu_time");  // Throws the reason why there is none.
  return Seconds(Quantile(ResultData::Of(result).judged->calls.at("gpu_time"), fraction));
}

}  // namespace internal
}  // namespace kernelgate
