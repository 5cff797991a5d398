#pragma once

#include <set>
#include <string>

#include "counters/kernel_counts.hpp"
#include "measure/call_runner.hpp"
#include "measure/evidence.hpp"

namespace kernelgate::internal {

struct CounterRequest {
  std::set<std::string> counters;
  bool explain = false;  ///< Read what an explanation needs too.
};

/// Reads hardware counters in further calls of a body that has been measured, and adds them to what
/// was seen. One that cannot be read or trusted gets a reason in place of a value. Returns what
/// could be read for an explanation.
/// Throws GpuFault, and Error for a name that the chip does not know or a body that fails.
CountsByKernel AddHardwareCounters(CounterRequest request, Gpu& gpu, CallRunner& runner,
                                   const Evidence& evidence, ObservationData& seen);

}  // namespace kernelgate::internal
