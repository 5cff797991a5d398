#include "command/suspects.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/statistics.hpp"
#include "formats/entries.hpp"

namespace kernelgate::internal {
namespace {

struct CasesByState {
  std::set<std::string> traced;    // With a suspect row that is traced once.
  std::set<std::string> measured;  // With a suspect row that is repeated.
  std::set<std::string> failed;    // With a repeated row whose regression is settled.
};

CasesByState SortCases(const Report& report) {
  CasesByState cases;
  for (const Entry& entry : EntriesOf(report)) {
    if (entry.change == nullptr || entry.typical == nullptr || entry.change->accepted) continue;
    const bool is_traced = entry.typical->sampling() == Sampling::kOnce;
    if (!entry.change->rerun.empty()) {
      (is_traced ? cases.traced : cases.measured).insert(entry.change->rerun);
    } else if (!is_traced && entry.change->kind == Change::Kind::kRegressed) {
      cases.failed.insert(entry.row.id.case_name());
    }
  }
  return cases;
}

bool LatestIsFarSlower(const Change& change) {
  return !change.old_runs.empty() && !change.new_runs.empty() &&
         change.new_runs.back() > 1.1 * Quantile(change.old_runs, 1) + 1e-6;
}

}  // namespace

Rerun Suspects(const Report& report) {
  std::set<std::string> cases;
  for (const Change& change : report.changes) {
    if (!change.rerun.empty() && !change.accepted) cases.insert(change.rerun);
  }
  return {cases};
}

// Alone, a test pays for first uses that it shared with others. So its own trace can be rerun only
// with the whole suite, while what it measures can be rerun alone, and is settled first.
Rerun SuspectsOfStoredBaseline(const Report& report) {
  const CasesByState cases = SortCases(report);
  const bool needs_suite =
      std::any_of(cases.traced.begin(), cases.traced.end(), [&](const std::string& test) {
        return cases.measured.count(test) + cases.failed.count(test) == 0;
      });
  return needs_suite ? Rerun::OfAll() : Rerun{cases.measured, Rerun::Keeps::kRepeatedRows};
}

void DoubtTestsThatWereNotRerun(Report& report) {
  const CasesByState cases = SortCases(report);
  for (Change& change : report.changes) {
    if (cases.failed.count(change.rerun) == 0 || change.kind < Change::Kind::kUnsure) continue;
    change.kind = Change::Kind::kUnsure;
    change.findings.emplace_back("not rerun, as a measurement in this test already fails");
    change.causes.clear();
  }
}

SlowInSuite::SlowInSuite(const Report& after_first_run) {
  for (const Change& change : after_first_run.changes) {
    if (!change.rerun.empty() && change.kind >= Change::Kind::kUnsure && LatestIsFarSlower(change))
      rows_.emplace(change.executable, change.name);
  }
}

bool SlowInSuite::IsCleared(const Change& change) const {
  return change.kind < Change::Kind::kUnsure && rows_.count({change.executable, change.name}) > 0;
}

bool SlowInSuite::AnyIsCleared(const Report& report) const {
  return std::any_of(report.changes.begin(), report.changes.end(),
                     [&](const Change& change) { return IsCleared(change); });
}

void SlowInSuite::DoubtThoseSlowAgain(const Report& with_latest_run, Report& settled) const {
  for (const Change& latest : with_latest_run.changes) {
    if (rows_.count({latest.executable, latest.name}) == 0 || !LatestIsFarSlower(latest)) continue;
    for (Change& change : settled.changes) {
      if (!IsCleared(change) || change.executable != latest.executable ||
          change.name != latest.name)
        continue;
      change.kind = Change::Kind::kUnsure;
      change.findings = {fmt::format(
          "it takes {} after the cases before it, was {}, but is no slower alone. Look for state "
          "that they leave behind, or pass --runs 10 to judge it within its suite",
          Format(Seconds(latest.new_runs.back())),
          Format(Seconds(Quantile(latest.old_runs, 0.5))))};
    }
  }
}

}  // namespace kernelgate::internal
