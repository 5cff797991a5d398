#include "command/stored_results.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <map>
#include <sstream>

#include "base/files.hpp"
#include "base/text.hpp"
#include "formats/entries.hpp"
#include "formats/result_reader.hpp"
#include "gate/code_changes.hpp"
#include "gate/comparison.hpp"
#include "gate/sides.hpp"
#include "gate/unused_rules.hpp"
#include "measure/neighbours.hpp"

namespace kernelgate::internal {
namespace {

// The rows of a test program are traced once, or else have a test as their parent.
std::set<std::string> ExecutablesOfBenchmarks(const Report& report) {
  std::set<std::string> executables;
  for (const Judged& one : report.judged) {
    if (!one->failure && one->parent.empty() && IsSampled(one->origin()))
      executables.insert(one->executable);
  }
  for (const Judged& one : report.judged) {
    if (IsTracedPart(one->origin())) executables.erase(one->executable);
  }
  return executables;
}

void WarnOfSingleRuns(Report& report) {
  const auto count = std::count_if(report.changes.begin(), report.changes.end(), [](auto& change) {
    return change.old_runs.size() == 1 && change.new_runs.size() == 1;
  });
  if (count == 0) return;
  report.Warn(fmt::format(
      "{} on one run a side, so noise between processes was not measured. Compare folders of "
      "three results or more, or use kernelgate run --against.",
      count == 1 ? "1 comparison rests" : fmt::format("{} comparisons rest", count)));
}

bool CanBeWaived(const Change& change) {
  return change.verdict() == Verdict::kFail || change.verdict() == Verdict::kUnsure;
}

void ApplyTolerance(const Policy& policy, const Row& row, Change& change, Report& report) {
  if (change.old_runs.empty() || change.new_runs.empty()) return;
  const Terms terms = policy.TermsFor(row);
  const std::string time = TimeName(row.Typical());
  const Shift shift =
      FindShift({MetricRuns::Kind::kLevel, terms.tolerance, change.old_runs, change.new_runs},
                Design::kAllStored);
  const std::string move = time + " " + DescribeMove({shift.to, Unit::kSeconds}, shift.from);
  if (policy.tolerance && change.kind < Change::Kind::kUnsure &&
      shift.kind == Change::Kind::kRegressed && !terms.Ignores(time) &&
      !terms.Ignores("real_time")) {
    report.AddError(
        Invalid(fmt::format("{} passed with {}, and check cannot narrow a tolerance. Pass the "
                            "limits file of that run, or give this tolerance to run or compare.",
                            change.name, move)));
  }
  if (change.accepted || change.kind != Change::Kind::kRegressed || shift.rise() > shift.allowed)
    return;
  const std::string moved = change.headline ? change.headline->metric : "";
  change.accepted = change.findings.size() == 1 && moved == time;
  if (!change.accepted)
    report.Warn(change.name +
                " changed in more than its Time column, which is all that check's --tolerance "
                "waives. Use --accept.");
}

}  // namespace

Report CheckResults(const std::vector<std::filesystem::path>& paths, const Gate& gate,
                    const Policy& policy) {
  Report report = ReadResults(paths);
  if (gate.empty()) return report;
  Catalogue catalogue{Catalogue::Of::kResults, report.gpu_skipped};
  catalogue.is_partial = policy.missing == Policy::Missing::kNone;
  const std::set<std::string> of_benchmarks = ExecutablesOfBenchmarks(report);
  for (const auto& [executable, name] : report.left_out) {
    catalogue.not_run.push_back(name);
    if (of_benchmarks.count(executable) == 0) catalogue.possible_parents.push_back(name);
  }
  std::map<const Judged*, std::string> labels;
  for (const Row& row : GroupIntoRows(report.judged)) {
    if (row.id.occurrence == 1) continue;
    catalogue.not_run.push_back(row.label);
    for (const Judged* one : row.observations) labels[one] = row.label;
  }
  for (Judged& one : report.judged) {
    const auto label = labels.find(&one);
    Judge({}, gate, one, label != labels.end() ? label->second : "");
    catalogue.any_on_gpu =
        catalogue.any_on_gpu || one->timer == Timer::kCupti || one->origin() == Origin::kCode;
    if (one->failure && of_benchmarks.count(one->executable) == 0)
      catalogue.possible_parents.push_back(one->name);
  }
  // Each process knew only its own rows. Here all are at hand.
  for (const Notice::Topic topic : {Notice::Topic::kUnusedRule, Notice::Topic::kUnmatchedRule}) {
    if (!gate.rules.all().empty()) report.Forget(topic);
  }
  ReportUnusedRules(gate, catalogue, report);
  return report;
}

void WaiveRecordedChanges(const Policy& policy, Report& report) {
  for (Change& change : report.changes) {
    if (CanBeWaived(change) && policy.Accepts(change.name)) change.accepted = true;
  }
  for (const std::string& glob : policy.accept) {
    if (std::none_of(report.changes.begin(), report.changes.end(),
                     [&](const Change& change) { return MatchesGlob(glob, change.name); }))
      report.Warn("--accept '" + glob +
                  "' matches no compared row. A pattern must match a whole name.");
  }
  for (const Entry& entry : EntriesOf(report)) {
    const std::vector<const Rule*> rules =
        policy.rules.For(entry.row.id.name, entry.row.id.gpu, entry.row.label);
    const auto sets_tolerance = [](const Rule* rule) { return rule->tolerance.has_value(); };
    if (entry.row.observations.empty() ||
        (!policy.tolerance && std::none_of(rules.begin(), rules.end(), sets_tolerance)))
      continue;
    for (const Change* change : entry.changes)
      ApplyTolerance(policy, entry.row,
                     report.changes[static_cast<std::size_t>(change - report.changes.data())],
                     report);
  }
}

Report CompareResults(const std::filesystem::path& old_path, const std::filesystem::path& new_path,
                      const Gate& gate, const Policy& policy) {
  std::future<Report> old = std::async([&] { return ReadResults({old_path}); });
  Report report = CheckResults({new_path}, gate, policy);
  report.changes.clear();  // Those of an earlier comparison.
  const Report baseline = old.get();
  report.old_commit = baseline.commit;
  if (HasCode(baseline) || HasCode(report)) CompareCode(baseline, policy, report);
  CompareWithBaseline(baseline, policy, {Scope::Of::kAllExecutables}, report);
  WarnOfSingleRuns(report);
  return report;
}

std::vector<std::string> FindUnmatchedRules(const std::filesystem::path& names, const Gate& gate,
                                            Gpu& gpu) {
  Catalogue catalogue{Catalogue::Of::kResults, true};
  std::error_code ignored;
  for (const auto& file : std::filesystem::directory_iterator(names, ignored)) {
    std::istringstream lines(ReadFile(file.path()));
    for (std::string name; std::getline(lines, name);) {
      catalogue.not_run.push_back(name);
      if (file.path().extension() == ".tests") catalogue.possible_parents.push_back(name);
    }
  }
  const std::vector<Rule>& rules = gate.rules.all();
  if (std::any_of(rules.begin(), rules.end(), [](const Rule& rule) { return rule.gpu != "*"; }))
    catalogue.gpus = GpuModels(gpu);
  Report report;
  ReportUnusedRules(gate, catalogue, report);
  std::vector<std::string> texts = report.Texts(Notice::Level::kError);
  for (const std::string& text : report.Texts(Notice::Level::kUnsure)) texts.push_back(text);
  return texts;
}

}  // namespace kernelgate::internal
