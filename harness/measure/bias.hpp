#pragma once

#include <set>
#include <string_view>

#include "measure/evidence.hpp"
#include "measure/slowdown.hpp"

namespace kernelgate::internal {

/// The kernels of a call that have enough blocks for tracing to slow them noticeably.
std::set<std::string_view> KernelsAtRisk(const Sample& call, const GpuInfo& gpu);

/// Takes the tracer's bias out of the samples as far as the evidence allows, and records what may
/// remain in `gpu`. Returns by how many percent tracing slowed the work. The correction grows from
/// zero without a jump, so no threshold can make two runs differ by more than their readings do.
double RemoveBias(const Evidence& evidence, std::vector<Sample>& samples, GpuDetails& gpu);

/// The check that these calls need. Adds the kernels that tracing may slow to `at_risk`.
BiasCheck ChooseCheck(const std::vector<Sample>& samples, const GpuInfo& gpu,
                      std::set<std::string_view>& at_risk);

/// The largest shares of any kernel's traced time that the untraced launches leave to the tracer.
Slowdown LargestKernelBias(const Evidence& evidence);

}  // namespace kernelgate::internal
