#pragma once

#include <string>
#include <vector>

#include "result/observation.hpp"

namespace kernelgate::internal {

/// How the explanation of a row differs from that of its baseline, a line for each thing: findings
/// that are new, a bound that changed, and each kernel's counters that moved.
std::vector<std::string> FindMovedFindings(const GpuDetails& before, const GpuDetails& after);

/// Such as "dram_bytes 8 MiB, was 4 MiB (+100%)", for each hardware counter that moved beyond its
/// jitter.
std::vector<std::string> FindMovedCounters(const Values& before, const Values& after);

}  // namespace kernelgate::internal
