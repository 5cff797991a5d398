#include "command/suspects.hpp"

#include <algorithm>
#include <map>
#include <tuple>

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

// A script's unlinked programs run in full, whichever of its cases are left out.
RowNames RowsOfWholePrograms(const Report& report) {
  RowNames rows;
  for (const Judged& one : report.judged) {
    if (one->sampling() == Sampling::kProgram) rows.emplace(one->executable, one->name);
  }
  return rows;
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
    if (!change.rerun.empty() && !change.accepted && change.kind >= Change::Kind::kUnsure &&
        !change.latest_run_far_worse.empty())
      rows_.emplace(change.executable, change.name);
  }
  for (const auto& row : RowsOfWholePrograms(after_first_run)) rows_.erase(row);
}

bool SlowInSuite::IsCleared(const Change& change) const {
  return change.kind < Change::Kind::kUnsure && rows_.count({change.executable, change.name}) > 0;
}

bool SlowInSuite::AnyIsCleared(const Report& report) const {
  return std::any_of(report.changes.begin(), report.changes.end(),
                     [&](const Change& change) { return IsCleared(change); });
}

Report SlowInSuite::Conclude(const Report& settled, Report with_latest_run) const {
  const auto key = [](const Change& one) { return std::tuple(one.executable, one.name, one.gpu); };
  std::map<decltype(key(settled.changes.front())), const Change*> earlier;
  for (const Change& change : settled.changes) earlier.emplace(key(change), &change);

  for (Change& change : with_latest_run.changes) {
    const auto found = earlier.find(key(change));
    if (found == earlier.end()) continue;
    const std::string far_worse = change.latest_run_far_worse;
    if (!change.rerun.empty()) change = *found->second;
    if (!IsCleared(change) || far_worse.empty()) continue;
    change.kind = Change::Kind::kUnsure;
    change.findings = {far_worse +
                       " after the cases before it, but it is no worse alone. Look for state that "
                       "they leave behind, or pass --runs 10 to judge it within its suite"};
    change.causes.clear();
  }
  return with_latest_run;
}

}  // namespace kernelgate::internal
