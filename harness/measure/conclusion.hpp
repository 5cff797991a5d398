#pragma once

#include "measure/evidence.hpp"
#include "measure/findings.hpp"
#include "measure/measurement.hpp"

namespace kernelgate::internal {

/// Turns the evidence of any origin into metrics, intervals and messages.
Measurement Conclude(const Evidence& evidence, IdleProcesses idle = IdleProcesses::kRefuse);

}  // namespace kernelgate::internal
