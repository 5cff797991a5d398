#pragma once

#include <vector>

#include "gate/policy.hpp"

namespace kernelgate::internal {

/// One small observation for each row that is fit to be a baseline, standing for all its runs.
/// A row that has no time, has too few runs or is too noisy goes into the report's errors instead.
std::vector<Judged> MakeBaselineRows(const Policy& policy, Report& report);

/// The contents of a baseline file, with the `fresh` rows in the place of their old versions.
/// A row that would hold less than the old one is refused, and goes into the report's errors.
/// With --accept it is stored all the same, and rows that the program no longer has are removed.
std::vector<Judged> UpdatedBaseline(const std::vector<Judged>& old,
                                    const std::vector<Judged>& fresh, const Policy& policy,
                                    Report& report);

}  // namespace kernelgate::internal
