#include "command/gated_run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "formats/baseline_store.hpp"
#include "formats/result_reader.hpp"
#include "gate/baseline.hpp"
#include "gate/comparison.hpp"

namespace kernelgate::internal {
namespace {

constexpr int kRunsForBaseline = 5;
constexpr int kFewestForBaseline = 3;
constexpr int kMostRounds = 20;

bool RunRepeatedly(ProgramRuns& program, int runs) {
  for (int run = 0; run < runs; ++run) {
    if (!program.RunOnce()) return false;
  }
  return true;
}

Report Update(const GatedRun& run, ProgramRuns& program) {
  const int runs = run.runs.value_or(kRunsForBaseline);
  if (runs < kFewestForBaseline) {
    throw Error("A baseline needs --runs 3 or more, to know its own noise.");
  }
  const bool ran_through = RunRepeatedly(program, runs);
  Report report = program.Gather();
  if (!ran_through || !report.errors.empty()) {
    report.warnings.emplace_back("The baseline is unchanged.");
    return report;
  }
  std::set<std::string> present;
  for (const Row& row : report.rows) present.insert(row.name);
  const auto is_gone = [&](const Row& row) {
    return run.policy.Accepts(row.name) && present.count(row.name) == 0 &&
           report.left_out.count({row.executable, row.name}) == 0;
  };
  const std::vector<Row> rows = MakeBaselineRows(report, run.policy);
  for (const std::filesystem::path& file : UpdateBaseline(*run.baseline, rows, is_gone)) {
    std::cerr << "Updated " << file.string() << '\n';
  }
  return report;
}

// A row such as "Test/measure#2" is run by running "Test".
std::set<std::string> Suspects(const Report& report) {
  std::set<std::string> names;
  for (const Change& change : report.changes) {
    if (!change.wants_more_runs || change.accepted) continue;
    const std::string& name = change.name;
    names.insert({name, name.substr(0, name.rfind('#'))});
    if (name.find('.') != std::string::npos) names.insert(name.substr(0, name.rfind('/')));
  }
  return names;
}

RowNames AllBut(const std::set<std::string>& wanted, const Report& report) {
  RowNames others;
  for (const Row& row : report.rows) {
    if (wanted.count(row.name) == 0) others.emplace(row.executable, row.name);
  }
  return others;
}

// The old program's limits are not judged, but what it cannot measure cannot be compared.
void AddOldTroubles(const Report& old, Report& report) {
  for (const std::string& error : old.errors) {
    // Its filter may choose only benchmarks that are new.
    const bool is_filter = error.find("matches no benchmark") != std::string::npos;
    (is_filter ? report.warnings : report.errors).push_back("The old program: " + error);
  }
  std::set<std::string> told;
  for (const Row& row : old.rows) {
    if (row.verdict == Verdict::kInvalid && !row.reason.empty() && told.insert(row.name).second) {
      report.doubts.push_back(
          fmt::format("{}: Not compared, as in the old program: {}", row.name, row.reason));
    }
  }
}

Report Compare(const GatedRun& run, ProgramRuns& program, std::optional<ProgramRuns>& old_program) {
  // Without a GPU the run is skipped, whether or not there is a baseline.
  std::optional<Report> stored;
  Report report;
  Report old;
  std::set<std::string> suspects;
  const int full_rounds = run.runs.value_or(1);
  for (int round = 0; round < std::max(full_rounds, kMostRounds); ++round) {
    const bool is_full = round < full_rounds;
    const auto run_side = [&](ProgramRuns& side, const Report& so_far) {
      return side.RunOnce(is_full ? RowNames() : AllBut(suspects, so_far));
    };
    // New, old, old, new: a steady drift then weighs on both alike.
    const bool old_first = old_program && round % 2 == 1;
    bool go_on = !old_first || run_side(*old_program, old);
    go_on = go_on && run_side(program, report);
    const bool new_is_usable = go_on || round > 0;
    if (old_program && !old_first) go_on = go_on && run_side(*old_program, old);

    report = program.Gather();
    if (!new_is_usable) return report;
    if (!old_program && !stored) stored = ReadResults({*run.baseline});
    if (old_program) AddOldTroubles(old = old_program->Gather(), report);
    CompareWithBaseline(stored ? *stored : old, run.policy, Scope::kOwnExecutables, report);
    suspects = Suspects(report);
    if (round + 1 >= full_rounds && suspects.empty()) break;
    if (!go_on) {
      report.errors.emplace_back(
          "The runs broke off before every suspect was settled. Run it again.");
      break;
    }
    if (round + 1 == full_rounds) std::cerr << "Running the suspects again, in fresh processes.\n";
  }
  return report;
}

}  // namespace

Report RunGated(const GatedRun& run, Gpu& gpu, const Settings& settings) {
  ProgramRuns program(run.request, gpu, settings);
  if (run.update_baseline) return Update(run, program);
  if (!run.baseline && !run.against) {
    RunRepeatedly(program, run.runs.value_or(1));
    return program.Gather();
  }
  Settings ungated = settings;
  ungated.gate = {};
  std::optional<ProgramRuns> old_program;
  if (run.against) {
    RunRequest old = run.request;
    if (old.name.empty()) old.name = std::filesystem::path(old.command[0]).filename();
    old.command[0] = *run.against;
    old.is_reference = true;
    old_program.emplace(old, gpu, ungated);
  }
  return Compare(run, program, old_program);
}

}  // namespace kernelgate::internal
