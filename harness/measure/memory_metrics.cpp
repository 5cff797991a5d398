#include "measure/memory_metrics.hpp"

#include <algorithm>

namespace kernelgate::internal {

void KeepLarger(const MemoryUse& more, MemoryUse& kept) {
  if (more.peak > kept.peak) {
    kept.peak = more.peak;
    kept.set_up = more.set_up;
    kept.at_peak = more.at_peak;
  }
  if (more.leaked > kept.leaked) {
    kept.leaked = more.leaked;
    if (!more.never_freed.empty()) kept.never_freed = more.never_freed;
  }
  if (kept.unknown_because.empty()) kept.unknown_because = more.unknown_because;
}

void AddMemory(const std::vector<MemoryUse>& runs, ObservationData& seen) {
  if (!seen.gpu || seen.values.empty()) return;
  MemoryUse most;
  for (const MemoryUse& run : runs) KeepLarger(run, most);
  for (const auto& [name, figure] :
       {std::pair("peak_bytes", &MemoryUse::peak), std::pair("leaked_bytes", &MemoryUse::leaked)}) {
    if (!most.unknown_because.empty()) {
      seen.absent[name] = most.unknown_because;
      continue;
    }
    std::vector<double> values;
    values.reserve(runs.size());
    for (const MemoryUse& run : runs) values.push_back(static_cast<double>(run.*figure));
    seen.values[name] = static_cast<double>(most.*figure);
    const double least = *std::min_element(values.begin(), values.end());
    if (least == seen.values[name]) continue;
    seen.least[name] = least;
    seen.calls[name] = std::move(values);
  }
  if (!most.unknown_because.empty()) return;
  if (most.set_up > 0) seen.values["set_up_bytes"] = static_cast<double>(most.set_up);
  if (most.peak > 0) seen.gpu->allocations["peak_bytes"] = most.at_peak;
  if (most.leaked > 0) seen.gpu->allocations["leaked_bytes"] = most.never_freed;
}

}  // namespace kernelgate::internal
