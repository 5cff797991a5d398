#include "command/gated_run.hpp"

#include <algorithm>
#include <iostream>
#include <map>

#include "command/old_side.hpp"
#include "command/suspects.hpp"
#include "formats/baseline_store.hpp"
#include "formats/entries.hpp"
#include "formats/result_reader.hpp"
#include "gate/baseline.hpp"
#include "gate/comparison.hpp"
#include "measure/neighbours.hpp"

namespace kernelgate::internal {
namespace {

constexpr int kRunsForBaseline = 5;
constexpr int kFewestForBaseline = 3;
// A row needs 20 runs at most, but a test may get its own only after its measurements have theirs.
constexpr int kMostRounds = 40;

bool RunRepeatedly(ProgramRuns& program, int runs) {
  for (int run = 0; run < runs; ++run) {
    if (!program.RunOnce()) return false;
  }
  return true;
}

Report Update(const GatedRun& run, const std::filesystem::path& baseline, ProgramRuns& program) {
  const int runs = run.runs.value_or(kRunsForBaseline);
  if (runs < kFewestForBaseline) {
    throw Error("A baseline needs --runs 3 or more, to know its own noise.");
  }
  const bool ran_through = RunRepeatedly(program, runs);
  Report report = program.Gather();
  std::vector<Judged> rows;
  if (ran_through && report.Texts(Notice::Level::kError).empty())
    rows = MakeBaselineRows(run.policy, report);
  if (rows.empty()) report.Warn("The baseline is unchanged.");
  const auto merge = [&](const std::vector<Judged>& old, const std::vector<Judged>& fresh) {
    return UpdatedBaseline(old, fresh, run.policy, report, program.CommandHash());
  };
  const auto tell = [](const std::vector<std::filesystem::path>& files) {
    for (const auto& file : files) std::cerr << "Updated " << file.string() << '\n';
  };
  tell(UpdateBaseline(baseline, rows, merge));
  if (!rows.empty() && !run.policy.accept.empty())
    tell(PruneBaseline(baseline, program.CommandHash(), merge));
  return report;
}

// The cases of the rows that are confirmed to have got slowest, and have no explanation yet.
std::set<std::string> WorthExplaining(const Report& report) {
  constexpr std::size_t kMostRows = 5;
  std::multimap<double, std::string, std::greater<>> by_rise;
  for (const Entry& entry : EntriesOf(report)) {
    const ObservationData* const seen = entry.typical;
    const double rise = entry.change_pct().value_or(0);
    if (rise > 1 && entry.change->kind == Change::Kind::kRegressed && !entry.change->accepted &&
        seen->gpu && seen->sampling() == Sampling::kRepeated && seen->gpu->explanation.empty())
      by_rise.emplace(rise, entry.row.id.case_name());
  }
  std::set<std::string> cases;
  for (auto row = by_rise.begin(); row != by_rise.end() && cases.size() < kMostRows; ++row)
    cases.insert(row->second);
  return cases;
}

void CompareWithOldProgram(const Report& old, const Policy& policy, Report& report) {
  for (const Notice& notice : old.notices()) {
    if (notice.level != Notice::Level::kError) continue;
    // It is no error if the filter chose only benchmarks that the old program lacks. A program of
    // release 0.1 does not mark that case, so there an empty result is only in doubt.
    const Notice::Level level =
        notice.topic == Notice::Topic::kEmptyFilter  ? Notice::Level::kWarning
        : old.judged.empty() && old.left_out.empty() ? Notice::Level::kDoubt
                                                     : Notice::Level::kError;
    report.Add({level, "The old program: " + notice.text});
  }
  CompareWithBaseline(old, policy, {Scope::Of::kOldProgram}, report);
}

// A baseline may hold rows for several GPUs. If no new row names a GPU, the machine's own GPUs
// decide which of those rows count as missing.
Scope ScopeFor(const Report& report, const Report& baseline, Gpu& gpu) {
  const auto names_gpu = [](const Report& one) {
    return std::any_of(one.judged.begin(), one.judged.end(),
                       [](const Judged& row) { return row->gpu.has_value(); });
  };
  const bool asks_machine = !names_gpu(report) && names_gpu(baseline);
  return {Scope::Of::kOwnExecutables, asks_machine ? GpuModels(gpu) : std::set<std::string>()};
}

// `old_program` is null where a baseline is stored.
Report Compare(const GatedRun& run, ProgramRuns& program, ProgramRuns* old_program, Gpu& gpu) {
  // Without a GPU the run is skipped, whether or not there is a baseline.
  if (!program.RunOnce()) return program.Gather();
  const Report stored = run.baseline ? ReadResults({*run.baseline}) : Report();
  Scope scope = ScopeFor(program.Gather(), stored, gpu);
  scope.row_of_command = {program.Executable(), program.RowName()};
  scope.command = program.CommandHash();
  bool can_go_on = old_program == nullptr || old_program->RunOnce();

  const auto judge = [&] {
    Report report = program.Gather();
    if (old_program != nullptr) {
      CompareWithOldProgram(old_program->Gather(), run.policy, report);
    } else {
      CompareWithBaseline(stored, run.policy, scope, report);
    }
    return report;
  };

  const SlowInSuite slow_in_suite(judge());
  const int full_rounds = run.runs.value_or(1);
  bool ran_apart = false;
  for (int rounds = 1; rounds < std::max(full_rounds, kMostRounds); ++rounds) {
    Report report = judge();
    const Rerun rerun = rounds < full_rounds     ? Rerun::OfAll()
                        : old_program != nullptr ? Suspects(report)
                                                 : SuspectsOfStoredBaseline(report);
    if (rerun.IsEmpty()) break;
    if (!can_go_on) {
      report.AddError(
          Invalid("The runs broke off before every suspect was settled. Run it again."));
      return report;
    }
    if (rounds == full_rounds) std::cerr << "Running the suspects again, in fresh processes.\n";
    ran_apart = ran_apart || program.LeavesOutCases(rerun);
    // New, old, old, new: a steady drift then weighs on both alike.
    for (ProgramRuns* side :
         rounds % 2 == 1 ? std::vector{old_program, &program} : std::vector{&program, old_program})
      can_go_on = can_go_on && (side == nullptr || side->RunOnce(rerun));
  }

  Report report = judge();
  const std::set<std::string> regressed = WorthExplaining(report);
  // Where the gate fails anyway, a further run of the whole suite would change nothing.
  if (ran_apart && can_go_on && report.Overall() < Verdict::kFail &&
      slow_in_suite.AnyIsCleared(report)) {
    static_cast<void>(program.RunOnce());  // It is the last run, however it ends.
    report = slow_in_suite.Conclude(report, judge());
  } else if (!regressed.empty() && run.explains_regressions && can_go_on) {
    std::cerr << "The gate fails. Explaining what got slower.\n";
    program.Explain(regressed);
    if (old_program != nullptr) old_program->Explain(regressed);
    report = judge();
  }
  if (old_program == nullptr) DoubtTestsThatWereNotRerun(report);
  return report;
}

}  // namespace

Report RunGated(const GatedRun& run, Gpu& gpu, const Settings& settings) {
  ProgramRuns program(run.request, gpu, settings);
  if (run.baseline && run.update_baseline) return Update(run, *run.baseline, program);
  if (run.baseline) return Compare(run, program, nullptr, gpu);
  if (!run.against) {
    RunRepeatedly(program, run.runs.value_or(1));
    return program.Gather();
  }
  Settings ungated = settings;
  ungated.gate = {};
  RunRequest old = OldSide(run.request, *run.against);
  old.name = program.RowName();
  ProgramRuns old_program(old, gpu, ungated);
  return Compare(run, program, &old_program, gpu);
}

}  // namespace kernelgate::internal
