#pragma once

#include <set>
#include <string>

#include "measure/call_runner.hpp"

namespace kernelgate::internal {

/// Reads hardware counters in further calls of a body that has been measured, and adds them to what
/// was seen. One that cannot be read or trusted gets a reason in place of a value.
/// Throws GpuFault, and Error for a name that the chip does not know or a body that fails.
void AddHardwareCounters(const std::set<std::string>& counters, Gpu& gpu, CallRunner& runner,
                         const std::vector<Sample>& samples, ObservationData& seen);

}  // namespace kernelgate::internal
