#pragma once

#include "measure/evidence.hpp"
#include "measure/gpu.hpp"
#include "measure/plan.hpp"

namespace kernelgate::internal {

/// Calls the body once. Without room to flush the cache, it has only counts. The device is idle.
/// Throws GpuFault or Error.
Evidence TraceOnce(Device& device, Tracer& tracer, const Body& body, Plan plan);

struct Contest {
  Evidence own;
  std::optional<Evidence> rival = {};
};

/// Warms the body up and samples it until the time is precise or the cap is reached. Untraced
/// calls come before and after each round of samples, so that drift is not taken for bias.
/// The device is prepared and idle. Throws GpuFault or Error.
Contest CollectEvidence(Device& device, Tracer& tracer, const Body& body, const Plan& plan,
                        const Calibration& calibration);

}  // namespace kernelgate::internal
