#pragma once

// Words how a kernel, or a kind of copy, differs between the two sides.

#include <string>
#include <vector>

#include "gate/work_pairs.hpp"

namespace kernelgate::internal {

/// Its calls, bytes, launch and resources, where they differ. Both sides have it.
std::vector<std::string> DescribeDifferences(const WorkPair& pair, const GpuDetails& after);

/// The flaws that Explain finds only on the new side. Where there is none: what else it saw move.
std::vector<std::string> DescribeNewFlaws(const WorkPair& pair, const GpuDetails& before,
                                          const GpuDetails& after);

/// Such as "dram_bytes 8 MiB, was 4 MiB (+100%)", for each hardware counter that moved beyond its
/// jitter.
std::vector<std::string> DescribeMovedCounters(const Values& before, const Values& after);

/// The source lines whose cost rose, and where the kernel was launched.
std::vector<std::string> DescribeSource(const WorkPair& pair, const GpuDetails& before,
                                        const GpuDetails& after);

}  // namespace kernelgate::internal
