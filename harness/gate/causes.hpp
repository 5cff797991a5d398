#pragma once

#include <vector>

#include "gate/metric_changes.hpp"
#include "gate/work_pairs.hpp"

namespace kernelgate::internal {

/// What can explain the findings of a row with that verdict, the largest first: work that changed,
/// and gaps that opened or closed. The pairs have their names.
std::vector<Cause> FindCauses(const Sides& sides, const std::vector<Finding>& findings,
                              const std::vector<WorkPair>& pairs, Change::Kind verdict);

/// The lines of both breakdowns that moved most.
std::vector<Change::Line> SideBySide(const std::vector<WorkPair>& pairs);

}  // namespace kernelgate::internal
