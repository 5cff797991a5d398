#pragma once

#include "kernelgate/detail/session.hpp"
#include "measure/evidence.hpp"
#include "measure/plan.hpp"

namespace kernelgate::internal {

struct LoopEvidence {
  Evidence evidence;
  /// It waits for the GPU and gives a time of its own, which may be that of only one launch.
  bool reports_awaited_time = false;
};

/// Samples a benchmark's own loop. Each sample runs it again with its own number of iterations.
/// Throws GpuFault or Error.
/// The plan has a watch for memory.
LoopEvidence SampleLoop(Device& device, Tracer& tracer, const Loop& loop, const Plan& plan);

}  // namespace kernelgate::internal
