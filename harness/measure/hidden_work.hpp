#pragma once

// Holds CUPTI's records against clocks that need no tracer, to find work that left no record.

#include <optional>

#include "measure/evidence.hpp"

namespace kernelgate::internal {

/// Whether every call ended well after its last record. That may be the host's doing, so whole
/// calls must then be timed on the device.
bool EndsLate(const std::vector<Sample>& samples);

/// Unless told to keep it, a pool returns its memory at each wait, and ours follows every call.
bool EmptiesPool(const std::vector<Sample>& samples);

/// For how long the device was busy beyond its records in every call, if it was.
std::optional<Seconds> FindHiddenWork(const Evidence& evidence);

}  // namespace kernelgate::internal
