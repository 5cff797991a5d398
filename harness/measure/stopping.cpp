#include "measure/stopping.hpp"

#include <algorithm>

#include "base/average.hpp"

namespace kernelgate::internal {
namespace {

using namespace std::chrono_literals;

// Whether every clock has a margin of error within its share, or within what that clock can tell.
// An outlier is left in, so that sampling goes on until it has recurred or no longer matters.
bool IsPrecise(const Evidence& evidence, double share_on_device, double share_on_host) {
  const auto is_within = [](const std::vector<double>& times, double share, Seconds floor) {
    return times.empty() || MarginOfError(times) <= std::max(share * Average(times), floor.count());
  };
  std::vector<double> launches;
  for (const TimedKernels& call : evidence.untraced.launches) {
    if (call.empty()) continue;  // The host was held up, or the records show that calls differ.
    launches.push_back(0);
    for (const auto& [name, kernel] : call) launches.back() += kernel.time.count();
  }
  // What a share is of a kernel of so many microseconds: 30 ns and 45 ns by default.
  const Seconds for_records = share_on_device * 6us;
  const Seconds for_events = share_on_device * 9us;
  return is_within(TimesOf(evidence.samples), share_on_device, for_records) &&
         is_within(launches, share_on_device, for_events) &&
         is_within(evidence.untraced.whole_calls, share_on_host, 10us) &&
         is_within(evidence.untraced.host_times, share_on_host, 10us) &&
         is_within(TimesOf(evidence.samples, &Sample::host_time), share_on_host, 20us);
}

}  // namespace

StoppingRule::StoppingRule(const Plan& plan, const Evidence& evidence, Seconds sample)
    : plan_(plan), evidence_(evidence) {
  // Half the error takes four times as many calls.
  const double effort = std::max(1.0, plan.fineness() * plan.fineness());
  const double share = plan.is_one_of_several ? 0.5 : 1;
  const Seconds usual =
      std::clamp<Seconds>(std::max(share * 80 * sample, plan.warm_up / 3), share * 35ms, 1s);
  usual_budget_ = std::min<Seconds>(effort * usual, 10s);
  budget_ = plan.max_time.value_or(plan.samples ? Seconds::max() : usual_budget_);
  // The time beyond is for averaging over a cycle, which a loop's iterations already do.
  const Seconds for_cycles = std::max(5 * usual, 24 * sample) / evidence.iterations;
  ceiling_ = plan.max_time ? budget_ : std::max(budget_, for_cycles);
}

double StoppingRule::Calls() const {
  return static_cast<double>(evidence_.samples.size()) * static_cast<double>(evidence_.iterations);
}

// One run of a loop shows no error, which only very many iterations make up for.
bool StoppingRule::HasFewest() const {
  constexpr double kManyIterations = 64;
  return evidence_.samples.size() >= kFewestSamples || Calls() >= kManyIterations;
}

bool StoppingRule::IsExhausted(Seconds spent) const {
  if (plan_.samples && static_cast<int>(evidence_.samples.size()) >= *plan_.samples) return true;
  return HasFewest() && spent >= ceiling_;
}

bool StoppingRule::IsMetBy(Seconds spent) const {
  constexpr double kRough = 0.1;
  constexpr double kHostNoise = 10;  // Times that of the device.
  if (IsExhausted(spent)) return true;
  if (plan_.samples || !HasFewest()) return false;
  if (spent >= budget_) return IsPrecise(evidence_, kRough, 2 * kRough);
  if (Calls() < plan_.calls_for_precision() || evidence_.samples.size() < 2) return false;
  const double precision = plan_.precision * (plan_.is_one_of_several ? 2 : 1);
  // Counts that differ may differ further in calls to come.
  return (AllCountsEqual(evidence_.samples) || spent >= usual_budget_) &&
         IsPrecise(evidence_, precision, kHostNoise * precision);
}

}  // namespace kernelgate::internal
