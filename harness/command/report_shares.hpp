#pragma once

#include <string>
#include <vector>

#include "result/report.hpp"

namespace kernelgate::internal {

/// What a run was to do with a baseline.
enum class BaselineUse : std::uint8_t { kNone, kCompare, kUpdate };

/// A report for each of the named benchmarks, as if it had run alone. There must be at least one.
/// An error of no one row is in every share, and one without a row is invalid. The first share
/// takes the rows that nobody named, and those that are gone from the baseline.
std::vector<Report> SplitIntoShares(const Report& whole, const std::vector<std::string>& names,
                                    BaselineUse baseline);

}  // namespace kernelgate::internal
