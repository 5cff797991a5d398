#pragma once

#include <string>
#include <vector>

#include "base/units.hpp"
#include "result/measurement.hpp"

namespace kernelgate::internal {

/// What differs between two breakdowns, the largest effect first: work that appeared, vanished or
/// took longer, and changes of launch shape, registers and memory.
std::vector<std::string> FindCauses(const std::vector<Work>& before,
                                    const std::vector<Work>& after);

/// The hardware counters of two rows that differ by much, a line for each.
std::vector<std::string> FindMovedCounters(const Values& before, const Values& after);

/// "5.1 us, was 4 us (+27%)".
std::string DescribeMove(Quantity now, double before);

}  // namespace kernelgate::internal
