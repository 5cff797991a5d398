#include "frontends/benchmark/rates.hpp"

#include <algorithm>

namespace kernelgate::internal {
namespace {

using ::benchmark::Counter;

bool Is(Counter::Flags flag, const Counter& counter) { return (counter.flags & flag) != 0; }

}  // namespace

std::optional<Seconds> RateTimeOf(const Run& run) {
  if (std::none_of(run.counters.begin(), run.counters.end(),
                   [](const auto& named) { return Is(Counter::kIsRate, named.second); }))
    return std::nullopt;
  const std::string& clock = run.run_name.time_type;
  const bool is_cpu = clock.empty() || clock == "process_time";
  return Seconds((is_cpu ? run.cpu_accumulated_time : run.real_accumulated_time) /
                 static_cast<double>(run.iterations));
}

Values CountersAt(double share, const Run& run) {
  Values counters;
  for (const auto& [name, counter] : run.counters) {
    counters[name] = counter.value;
    if (Is(Counter::kIsRate, counter))
      counters[name] *= Is(Counter::kInvert, counter) ? 1 / share : share;
  }
  return counters;
}

}  // namespace kernelgate::internal
