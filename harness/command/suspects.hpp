#pragma once

// Which cases the gate runs again, and what running them apart from their suite can hide.

#include <set>
#include <string>

#include "command/run.hpp"

namespace kernelgate::internal {

/// The cases whose further runs could settle a change, where both sides are run.
Rerun Suspects(const Report& report);

/// The same against a stored baseline, which was made from whole suites.
Rerun SuspectsOfStoredBaseline(const Report& report);

/// A test is not rerun once one of its measurements has failed, so its own changes are unconfirmed.
void DoubtTestsThatWereNotRerun(Report& report);

/// The rows that are worse in `report`, or may be.
RowNames WorseRows(const Report& report);

/// The rows that pass in `report`.
RowNames ClearedRows(const Report& report);

/// Whether further runs could settle any of these rows.
bool AnyIsUnsettled(const RowNames& rows, const Report& report);

/// What a few more runs merely make a suspect keeps the verdict that its own reruns settled.
void KeepSettledVerdicts(const Report& settled, Report& report);

/// Gives these rows the verdicts of `in_suite`, which holds only runs of the whole suite.
void JudgeWithinSuite(const RowNames& rows, const Report& in_suite, Report& report);

}  // namespace kernelgate::internal
