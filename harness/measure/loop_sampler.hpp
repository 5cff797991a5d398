#pragma once

#include <string>
#include <vector>

#include "kernelgate/detail/session.hpp"
#include "measure/evidence.hpp"
#include "measure/freed_memory.hpp"
#include "measure/plan.hpp"

namespace kernelgate::internal {

struct LoopEvidence {
  Evidence evidence;
  std::vector<std::string> notes;  ///< On what was taken for an iteration.
  /// It waits for the GPU and gives a time of its own, which may be that of only one launch.
  bool reports_awaited_time = false;
};

/// Samples the iterations of a benchmark's own loop, in traced passes that take turns with untraced
/// ones. Where the loop does no GPU work, it has only samples. Throws GpuFault or Error.
LoopEvidence CollectLoopEvidence(Device& device, Tracer& tracer, FreedMemory& freed,
                                 const Loop& loop, const Plan& plan);

}  // namespace kernelgate::internal
