#pragma once

#include "measure/evidence.hpp"

namespace kernelgate::internal {

/// Takes the tracer's bias out of the samples as far as the evidence allows, and records what
/// remains in `gpu`. Returns by how many percent tracing slowed the work. The correction grows from
/// zero without a jump, so no threshold can make two runs differ by more than their readings do.
double RemoveBias(const Evidence& evidence, std::vector<Sample>& samples, GpuDetails& gpu);

}  // namespace kernelgate::internal
