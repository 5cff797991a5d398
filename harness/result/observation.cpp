#include "result/observation.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace kernelgate::internal {
namespace {

std::optional<Times> AsStored(const std::optional<Times>& times) {
  const auto stored = [](Seconds time) {
    return Seconds(IsATime(time.count()) ? InNanoseconds(time) / 1e9 : 0);
  };
  if (!times || stored(times->real) == Seconds()) return std::nullopt;
  return Times{stored(times->real), stored(times->cpu)};
}

}  // namespace

bool ObservationData::LacksTime() const {
  const auto launches = values.find("kernel_count");
  const bool is_idle =
      gpu && gpu->breakdown.empty() && launches != values.end() && launches->second == 0;
  return !times && !is_idle;
}

std::vector<std::string> ObservationData::Texts(std::optional<Message::Severity> severity) const {
  std::vector<std::string> texts;
  if (!gpu) return texts;
  for (const Message& message : gpu->messages) {
    if (!severity || message.severity == severity) texts.push_back(message.text);
  }
  return texts;
}

Observation::Observation(ObservationData data) {
  data.times = AsStored(data.times);
  if (!data.times && data.why_untimed.empty()) {
    data.why_untimed = data.failure
                           ? data.failure->message
                           : "Its time is zero, missing or not a number. Measure it again.";
  }
  const bool counts_suffice = !IsSampled(data.origin()) && !data.values.empty();
  if (!data.times && !counts_suffice && !data.failure) data.failure = Invalid(data.why_untimed);
  data_ = std::make_shared<const ObservationData>(std::move(data));
}

std::string TextOf(const Params& params) {
  std::string text;
  for (const auto& [name, value] : params)
    text.append(text.empty() ? "" : "/").append(name).append(":").append(value);
  return text;
}

bool IsMostlyIdle(const ObservationData& seen) {
  constexpr double kLaunchGaps = 10e-6;  // A few launches leave this much, whatever their work.
  const auto busy = seen.values.find("gpu_time");
  const auto span = seen.values.find("span_time");
  return busy != seen.values.end() && span != seen.values.end() &&
         span->second - busy->second > std::max(0.3 * span->second, kLaunchGaps);
}

std::string TimeToCompare(const std::vector<const ObservationData*>& rivals) {
  const auto is_open = [](const ObservationData* seen) {
    return seen->gpu && !seen->gpu->time_is_chosen && seen->time_metric == "gpu_time" &&
           IsSampled(seen->origin());
  };
  const auto is_idle = [](const ObservationData* seen) { return IsMostlyIdle(*seen); };
  const bool by_span = std::all_of(rivals.begin(), rivals.end(), is_open) &&
                       std::any_of(rivals.begin(), rivals.end(), is_idle);
  return by_span ? "span_time" : rivals.front()->time_metric;
}

double InNanoseconds(Seconds time) { return std::round(time.count() * 1e12) / 1e3; }

}  // namespace kernelgate::internal
