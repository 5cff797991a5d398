#pragma once

#include <cstdint>

#include "measure/evidence.hpp"
#include "result/measurement.hpp"

namespace kernelgate::internal {

/// Whether a process that holds the GPU, but was not seen to use it, makes times invalid.
enum class IdleProcesses : std::uint8_t { kRefuse, kAllow };

/// A typical call's work, the longest first.
std::vector<Work> Breakdown(const std::vector<Sample>& samples);

/// Draws the measurement from the evidence. A pure function, so it serves recordings too.
Measurement Conclude(const Evidence& evidence, IdleProcesses idle = IdleProcesses::kRefuse);

}  // namespace kernelgate::internal
