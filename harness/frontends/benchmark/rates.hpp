#pragma once

// The rates of an attached benchmark. Its own clock may not wait for the GPU.

#include <optional>

#include "frontends/benchmark/library.hpp"
#include "kernelgate/detail/session.hpp"

namespace kernelgate::internal {

/// The time of an iteration by which Google Benchmark divided the run's rates, if it has any.
std::optional<Seconds> RateTimeOf(const Run& run);

/// The run's counters, with each rate cut to `share` of itself.
Values CountersAt(double share, const Run& run);

}  // namespace kernelgate::internal
