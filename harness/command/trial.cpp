#include "command/trial.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <tuple>

namespace kernelgate::internal {
namespace {

using ChangeKey = std::tuple<std::string, std::string, std::string>;

ChangeKey KeyOfChange(const Change& change) { return {change.executable, change.name, change.gpu}; }

// Runs the chosen rows up to their next look, for as long as more runs could settle one of them.
// Returns false where the runs broke off.
bool RerunWhileOpen(Trial& trial, Trial::Runs runs, Design design,
                    const std::function<bool(const Change&)>& is_chosen, Report& report) {
  // The bound is for a row that reruns lack.
  for (std::size_t round = 0; round < 2 * kLooks.size(); ++round) {
    Rerun rerun;
    std::set<std::string> cases;
    std::size_t done = kLooks.back() - 1;
    bool needs_suite = runs == Trial::Runs::kOfWholeSuite;
    for (const Change& change : report.changes) {
      if (change.rerun.empty() || change.accepted || !is_chosen(change)) continue;
      cases.insert(change.rerun);
      rerun.open_rows.push_back(change.name);
      done = std::min(done, change.runs);
      // Alone, a test pays for set-up that it shared when the baseline was made.
      needs_suite = needs_suite || (change.is_traced_part && design != Design::kInTurns);
    }
    if (cases.empty()) break;
    if (!needs_suite) rerun.cases = std::move(cases);
    rerun.drops_traced_parts = design != Design::kInTurns;
    const bool ran = trial.Run(rerun, *std::upper_bound(kLooks.begin(), kLooks.end(), done) - done);
    report = trial.Judge(runs);
    if (!ran) return false;
  }
  return true;
}

// Reruns without the other cases can clear a row wrongly: an earlier case may be what slows it,
// and set-up that it pays for only when alone may drown its change.
bool RecheckWithinSuite(Trial& trial, Design design, Report& report) {
  std::map<ChangeKey, Change*> settled;
  for (Change& change : report.changes) settled.emplace(KeyOfChange(change), &change);
  Report in_suite = trial.Judge(Trial::Runs::kOfWholeSuite);
  std::set<ChangeKey> ran_alone;
  for (const Change& within : in_suite.changes) {
    const auto overall = settled.find(KeyOfChange(within));
    if (overall != settled.end() && overall->second->runs > within.runs &&
        overall->second->kind <= Change::Kind::kUnsure)
      ran_alone.insert(overall->first);
  }
  const auto is_chosen = [&](const Change& within) {
    return within.is_clearly_worse && ran_alone.count(KeyOfChange(within)) > 0;
  };
  const bool ran = RerunWhileOpen(trial, Trial::Runs::kOfWholeSuite, design, is_chosen, in_suite);
  for (Change& within : in_suite.changes) {
    if (!is_chosen(within)) continue;
    within.causes.push_back(
        {"",
         "that is within its suite, and reruns alone did not confirm it. If its own work is "
         "unchanged, look for state that earlier cases leave behind"});
    *settled.at(KeyOfChange(within)) = within;
  }
  return ran;
}

}  // namespace

Report SettleTrial(Trial& trial, Design design) {
  Report report = trial.Judge(Trial::Runs::kAll);
  const auto any = [](const Change& /*change*/) { return true; };
  if (!RerunWhileOpen(trial, Trial::Runs::kAll, design, any, report) ||
      !RecheckWithinSuite(trial, design, report))
    report.AddError(Invalid("The runs broke off before every row was settled. Run it again."));
  return report;
}

}  // namespace kernelgate::internal
