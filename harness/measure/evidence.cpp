#include "measure/evidence.hpp"

#include <algorithm>
#include <iterator>

#include "base/host.hpp"
#include "base/statistics.hpp"

namespace kernelgate::internal {

GpuDetails Evidence::Details() const {
  GpuDetails details;
  details.device = gpu;
  details.host = {KindOfHost(), launch_cost};
  details.cache = cache;
  details.origin = origin;
  details.has_overlap =
      !std::all_of(samples.begin(), samples.end(), std::mem_fn(&Sample::IsSequential));
  return details;
}

void Evidence::Add(Attribution block, double sm_clock) {
  if (block.log.items > log.items) {
    fullest = samples.size() + block.fullest;
    log = std::move(block.log);
  }
  std::move(block.samples.begin(), block.samples.end(), std::back_inserter(samples));
  probe_delays.push_back(block.probe_delay.count());
  sm_clocks.push_back(sm_clock);
}

void Evidence::Observe(Device& device, Tracer& tracer) {
  tracer.SetMode(TraceMode::kOff);
  if (IsSampled(origin)) sm_clocks.push_back(device.ReadSmClock());
  launch_cost = device.LaunchCost();
  conditions.throttling = device.Throttling();
  // Processes take turns, which shows even where a container hides the others. A slow probe may
  // also be the host's doing, so it only prompts the longer test on the device.
  constexpr double kSlowProbe = 300e-6;
  if (Quantile(probe_delays, 0.5) > kSlowProbe) conditions.pause = device.LongestPause();
}

}  // namespace kernelgate::internal
