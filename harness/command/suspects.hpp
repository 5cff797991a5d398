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

/// Rows that were far slower in the first run, among the rest of their suite.
class SlowInSuite {
 public:
  explicit SlowInSuite(const Report& after_first_run);

  /// Whether the runs since then have cleared any of them.
  bool AnyIsCleared(const Report& report) const;

  /// Makes unsure each cleared row that is as slow again in the latest run, of the whole suite.
  void DoubtThoseSlowAgain(const Report& with_latest_run, Report& settled) const;

 private:
  bool IsCleared(const Change& change) const;

  std::set<std::pair<std::string, std::string>> rows_;  // By executable and name.
};

}  // namespace kernelgate::internal
