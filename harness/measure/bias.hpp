#pragma once

#include "measure/evidence.hpp"
#include "result/measurement.hpp"

namespace kernelgate::internal {

/// Takes the tracer's bias out of the measurement's samples as far as the evidence allows, and
/// records in its summary how large it was and what remains. The correction grows from zero
/// without a jump, so no threshold can make two runs differ by more than their readings do.
void RemoveBias(const Evidence& evidence, Measurement& measurement);

}  // namespace kernelgate::internal
