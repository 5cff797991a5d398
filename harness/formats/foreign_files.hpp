#pragma once

#include <vector>

#include "formats/json_text.hpp"
#include "result/report.hpp"

namespace kernelgate::internal {

// Both throw Parsed::exception or Error where the file has another shape.

/// The repetitions in a file of Google Benchmark's; or its medians, where it has only aggregates.
std::vector<Row> GoogleBenchmarkRows(const Parsed& file);

/// A row for each state, timed by its cold GPU mean.
std::vector<Row> NvbenchRows(const Parsed& file);

/// Gives the row its times, or makes it invalid where they are zero or not numbers.
void SetTimes(Row& row, double real_seconds, double cpu_seconds);

/// False for what no clock reads: less than zero, NaN, or decades.
bool IsATime(double seconds);

}  // namespace kernelgate::internal
