#include "result/observation.hpp"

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

Observation::Observation(ObservationData data) {
  data.times = AsStored(data.times);
  if (!data.times && data.why_untimed.empty()) {
    data.why_untimed = data.failure
                           ? data.failure->message
                           : "Its time is zero, missing or not a number. Measure it again.";
  }
  const bool counts_suffice = data.sampling() != Sampling::kRepeated && !data.values.empty();
  if (!data.times && !counts_suffice && !data.failure) data.failure = Invalid(data.why_untimed);
  data_ = std::make_shared<const ObservationData>(std::move(data));
}

double InNanoseconds(Seconds time) { return std::round(time.count() * 1e12) / 1e3; }

}  // namespace kernelgate::internal
