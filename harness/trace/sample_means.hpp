#pragma once

#include <cstdint>
#include <vector>

#include "trace/sample.hpp"

namespace kernelgate::internal {

/// The mean of the `iterations` that `total` holds, as two samples with the same times. Their
/// counts are the mean rounded down, and up.
std::vector<Sample> MeansOf(const Sample& total, std::int64_t iterations);

/// Whether `one` has more waits, allocations or work of any line than `other`.
bool DoesMore(const Sample& one, const Sample& other);

}  // namespace kernelgate::internal
