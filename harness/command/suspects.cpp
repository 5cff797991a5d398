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
    const bool is_traced = IsTracedPart(entry.typical->origin());
    if (!entry.change->rerun.empty()) {
      (is_traced ? cases.traced : cases.measured).insert(entry.change->rerun);
    } else if (!is_traced && entry.change->kind == Change::Kind::kRegressed) {
      cases.failed.insert(entry.row.id.case_name());
    }
  }
  return cases;
}

bool IsWorse(const Change& change) {
  return !change.accepted &&
         (change.kind == Change::Kind::kUnsure || change.kind == Change::Kind::kRegressed);
}

template <typename Predicate>
RowNames RowsWhere(const Report& report, Predicate holds) {
  RowNames rows;
  for (const Change& change : report.changes) {
    if (holds(change)) rows.emplace(change.executable, change.name);
  }
  return rows;
}

// Calls `visit` with each change of `report` and the same row's change in `other`.
template <typename AnyReport, typename Visit>
void ForEachPair(AnyReport& report, const Report& other, Visit visit) {
  const auto key = [](const Change& one) { return std::tuple(one.executable, one.name, one.gpu); };
  std::map<decltype(key(other.changes.front())), const Change*> others;
  for (const Change& change : other.changes) others.emplace(key(change), &change);
  for (auto& change : report.changes) {
    if (const auto found = others.find(key(change)); found != others.end())
      visit(change, *found->second);
  }
}

// The rows that are traced once, and no longer come after every row that they came after.
RowNames TestsThatLostAPredecessor(const Report& old_run, const Report& new_run) {
  std::map<RowNames::value_type, std::size_t> new_places;
  for (const Judged& one : new_run.judged)
    new_places.try_emplace({one->executable, one->name}, new_places.size());
  RowNames tests;
  std::size_t latest = 0;  // The new place of any row so far. One that is gone counts as last.
  for (const Judged& one : old_run.judged) {
    const auto found = new_places.find({one->executable, one->name});
    const std::size_t place = found != new_places.end() ? found->second : new_places.size();
    if (place < latest && IsTracedPart(one->origin())) tests.insert(found->first);
    latest = std::max(latest, place);
  }
  return tests;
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

RowNames WorseRows(const Report& report) { return RowsWhere(report, IsWorse); }

RowNames PerhapsWorseRows(const Report& report) {
  return RowsWhere(report, [](const Change& change) {
    return IsWorse(change) || (change.kind == Change::Kind::kSame && !change.rerun.empty());
  });
}

RowNames WorseRowsThatRanAlone(const Report& in_suite, const Report& settled) {
  RowNames rows;
  ForEachPair(in_suite, settled, [&](const Change& within, const Change& overall) {
    const bool ran_alone = overall.runs > within.runs;
    if (IsWorse(within) && (ran_alone || overall.kind < Change::Kind::kUnsure))
      rows.emplace(within.executable, within.name);
  });
  return rows;
}

bool AnyIsUnsettled(const RowNames& rows, const Report& report) {
  return std::any_of(report.changes.begin(), report.changes.end(), [&](const Change& change) {
    return !change.rerun.empty() && rows.count({change.executable, change.name}) > 0;
  });
}

void JudgeWithinSuite(const RowNames& rows, const Report& in_suite, Report& report) {
  ForEachPair(report, in_suite, [&](Change& change, const Change& within) {
    if (rows.count({change.executable, change.name}) == 0 || change.kind > Change::Kind::kUnsure)
      return;
    change = within;
    change.findings.emplace_back(
        "that is within its suite, and reruns alone did not confirm it. If its own work is "
        "unchanged, look for state that earlier cases leave behind");
  });
}

void ExcuseSharedSetUp(const RowNames& rows, const Report& old_run, const Report& new_run,
                       Report& in_suite) {
  const RowNames heirs = TestsThatLostAPredecessor(old_run, new_run);
  for (Change& change : in_suite.changes) {
    const RowNames::value_type row = {change.executable, change.name};
    if (change.kind != Change::Kind::kRegressed || rows.count(row) == 0 || heirs.count(row) == 0)
      continue;
    change.kind = Change::Kind::kUnsure;
    change.findings.emplace_back(
        "an earlier test is gone or has moved, so it may now pay for shared set-up");
  }
}

}  // namespace kernelgate::internal
