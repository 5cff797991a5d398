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

/// The rows that are worse in `report`, or unsure.
RowNames WorseRows(const Report& report);

/// Those, and the rows that pass but are suspects.
RowNames PerhapsWorseRows(const Report& report);

/// The rows that are worse in `in_suite`, and whose verdict in `settled` rests on other runs too:
/// they have more runs there, or pass there.
RowNames WorseRowsThatRanAlone(const Report& in_suite, const Report& settled);

/// Whether further runs could settle any of these rows.
bool AnyIsUnsettled(const RowNames& rows, const Report& report);

/// Gives these rows their verdicts in `in_suite`, which holds only runs of the whole suite, unless
/// they already fail.
void JudgeWithinSuite(const RowNames& rows, const Report& in_suite, Report& report);

/// A test may now pay for shared set-up, if one that ran before it is gone or runs later. That
/// makes a regression of any of these rows unsure.
void ExcuseSharedSetUp(const RowNames& rows, const Report& old_run, const Report& new_run,
                       Report& in_suite);

}  // namespace kernelgate::internal
