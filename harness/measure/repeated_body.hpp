#pragma once

#include <optional>

#include "measure/evidence.hpp"
#include "measure/plan.hpp"

namespace kernelgate::internal {

// The device is prepared and idle. Both throw GpuFault or Error.

/// Calls the body once. Without room to flush the cache, it has only counts.
Evidence TraceOnce(Device& device, Tracer& tracer, const Body& body, Plan plan);

struct VersusEvidence {
  Evidence own;
  std::optional<Evidence> rival = {};
};

/// Samples the body, in turns with the plan's rival if it has one.
VersusEvidence SampleBody(Device& device, Tracer& tracer, const Body& body, const Plan& plan);

}  // namespace kernelgate::internal
