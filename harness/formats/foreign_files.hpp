#pragma once

#include <vector>

#include "formats/json_text.hpp"
#include "result/observation.hpp"

namespace kernelgate::internal {

// Both throw Parsed::exception or Error where the file has another shape.

/// The repetitions in a file of Google Benchmark's; or its medians, where it has only aggregates.
std::vector<ObservationData> GoogleBenchmarkRows(const Parsed& file);

/// A row for each state, timed by its cold GPU mean.
std::vector<ObservationData> NvbenchRows(const Parsed& file);

}  // namespace kernelgate::internal
