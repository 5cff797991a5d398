#pragma once

// Holds CUPTI's records against clocks that need no tracer, to find work that left no record.

#include <optional>
#include <string>

#include "measure/evidence.hpp"

namespace kernelgate::internal {

/// Whether every call ended well after its last record. That may be the host's doing, so whole
/// calls must then be timed on the device.
bool EndsLate(const std::vector<Sample>& samples);

/// How long the device was busy beyond its records, and the likely causes, if it was.
std::optional<std::string> FindHiddenWork(const Evidence& evidence);

}  // namespace kernelgate::internal
