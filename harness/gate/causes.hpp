#pragma once

#include <string>
#include <vector>

#include "base/units.hpp"
#include "result/observation.hpp"

namespace kernelgate::internal {

/// What differs between two runs, a line for each and the largest effect first: work that appeared,
/// vanished or took longer, its launch shape, registers and memory, and hardware counters.
std::vector<std::string> FindCauses(const ObservationData& before, const ObservationData& after);

/// "5.1 us, was 4 us (+27%)".
std::string DescribeMove(Quantity now, double before);

}  // namespace kernelgate::internal
