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

/// Rows that were far slower in the first run, among the rest of their suite. An earlier case may
/// have caused that, and reruns without it would then clear them wrongly.
class SlowInSuite {
 public:
  explicit SlowInSuite(const Report& after_first_run);

  /// Whether the runs since then have cleared any of them.
  bool AnyIsCleared(const Report& report) const;

  /// The report to end with, once the whole suite has run again after `settled`. A cleared row that
  /// is as slow again is unsure. What that one run merely makes a suspect keeps its verdict.
  Report Conclude(const Report& settled, Report with_latest_run) const;

 private:
  bool IsCleared(const Change& change) const;

  RowNames rows_;
};

}  // namespace kernelgate::internal
