#pragma once

#include <cstdint>

#include "measure/evidence.hpp"
#include "measure/measurement.hpp"

namespace kernelgate::internal {

/// Whether a process that holds the GPU, but was not seen to use it, makes times invalid.
enum class IdleProcesses : std::uint8_t { kRefuse, kAllow };

/// Draws the measurement from the evidence.
Measurement Conclude(const Evidence& evidence, IdleProcesses idle = IdleProcesses::kRefuse);

}  // namespace kernelgate::internal
