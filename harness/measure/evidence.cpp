#include "measure/evidence.hpp"

#include <iterator>

#include "base/host.hpp"
#include "base/statistics.hpp"
#include "trace/attribution.hpp"

namespace kernelgate::internal {

GpuDetails Evidence::Details() const {
  GpuDetails details;
  details.device = gpu;
  details.host = {KindOfHost(), launch_cost};
  details.cache = cache;
  details.sampling = sampling;
  details.is_attached = is_attached;
  details.is_range = is_range;
  return details;
}

void Evidence::Add(const Batch& batch) {
  Attribution attribution = Attribute(batch);
  if (attribution.log.items > log.items) {
    fullest = samples.size() + attribution.fullest;
    log = std::move(attribution.log);
  }
  std::move(attribution.samples.begin(), attribution.samples.end(), std::back_inserter(samples));
  probe_delays.push_back(attribution.probe_delay.count());
}

void Evidence::Observe(Device& device, Tracer& tracer) {
  tracer.SetMode(TraceMode::kOff, Scrutiny::kLean);
  launch_cost = device.LaunchCost();
  conditions.throttling = device.Throttling();
  // Processes take turns, which shows even where a container hides the others. A slow probe may
  // also be the host's doing, so it only prompts the longer test on the device.
  constexpr double kSlowProbe = 300e-6;
  if (Quantile(probe_delays, 0.5) > kSlowProbe) conditions.pause = device.LongestPause();
}

std::vector<double> TimesOf(const std::vector<Sample>& samples, Seconds Sample::*time) {
  std::vector<double> series;
  series.reserve(samples.size());
  for (const Sample& sample : samples) series.push_back((sample.*time).count());
  return series;
}

std::vector<double> IdleTimesOf(const std::vector<Sample>& samples, Seconds IdleTime::*time) {
  std::vector<double> series;
  series.reserve(samples.size());
  for (const Sample& sample : samples) series.push_back((sample.idle.*time).count());
  return series;
}

}  // namespace kernelgate::internal
