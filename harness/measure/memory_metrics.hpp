#pragma once

#include <vector>

#include "result/observation.hpp"
#include "trace/memory_use.hpp"

namespace kernelgate::internal {

/// Sets the metrics of memory, from one use or from that of each run of a program, or says why they
/// are absent. A row without counts gets none.
void AddMemory(const std::vector<MemoryUse>& runs, ObservationData& seen);

/// Of each figure, with its allocations.
void KeepLarger(const MemoryUse& more, MemoryUse& kept);

}  // namespace kernelgate::internal
