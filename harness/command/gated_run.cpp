#include "command/gated_run.hpp"

#include <algorithm>
#include <iostream>

#include "command/old_side.hpp"
#include "command/program_kinds.hpp"
#include "command/trial.hpp"
#include "formats/baseline_store.hpp"
#include "gate/baseline.hpp"

namespace kernelgate::internal {
namespace {

constexpr int kRunsForBaseline = 5;
constexpr int kFewestForBaseline = 3;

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
  const auto is_of_other_program = [&](const Judged& row) {
    return row->executable != program.Executable();
  };
  if (std::any_of(rows.begin(), rows.end(), is_of_other_program)) {
    const std::string command = HashOfCommand(run.request.command, run.request.name, baseline);
    for (Judged& row : rows) row.commands = {command};
  }
  const auto merge = [&](const std::vector<Judged>& old, const std::vector<Judged>& fresh) {
    return UpdatedBaseline(old, fresh, run.policy, report);
  };
  for (const std::filesystem::path& file : UpdateBaseline(baseline, rows, merge))
    std::cerr << "Updated " << file.string() << '\n';
  return report;
}

}  // namespace

Report RunGated(const GatedRun& run, Gpu& gpu, const Settings& settings) {
  ProgramRuns program(run.request, gpu, settings);
  if (run.baseline && run.update_baseline) return Update(run, *run.baseline, program);
  if (run.baseline) return RunTrial(run, program, nullptr, gpu);
  if (!run.against) {
    RunRepeatedly(program, run.runs.value_or(1));
    return program.Gather();
  }
  Settings ungated = settings;
  ungated.gate = {};
  RunRequest old = OldSide(run.request, *run.against);
  if (old.ranges.empty()) old.name = program.RowName();
  ProgramRuns old_program(old, gpu, ungated);
  return RunTrial(run, program, &old_program, gpu);
}

}  // namespace kernelgate::internal
