#include "command/gated_run.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iostream>
#include <map>

#include "base/text.hpp"
#include "command/code_causes.hpp"
#include "command/old_side.hpp"
#include "command/program_kinds.hpp"
#include "command/trial.hpp"
#include "formats/baseline_store.hpp"
#include "formats/entries.hpp"
#include "formats/result_reader.hpp"
#include "formats/terminal.hpp"
#include "gate/baseline.hpp"
#include "gate/comparison.hpp"
#include "measure/neighbours.hpp"

namespace kernelgate::internal {
namespace {

constexpr int kRunsForBaseline = 5;

// New, old, old, new: a steady drift then weighs on both alike.
bool RunPairs(ProgramRuns& program, ProgramRuns* old_program, const Rerun& rerun,
              std::size_t count) {
  std::vector<ProgramRuns*> order;
  for (std::size_t run = 0; run < count; ++run) {
    order.push_back(&program);
    const bool old_is_first = (static_cast<std::size_t>(program.runs()) + run) % 2 == 1;
    if (old_program != nullptr) order.insert(order.end() - (old_is_first ? 1 : 0), old_program);
  }
  return ProgramRuns::RunInTurns(order, rerun, [&](std::size_t place) {
    if (program.runs() == 0 || place % (order.size() / count) != 0) return;
    const std::string rows =
        rerun.open_rows.empty()
            ? "of every row"
            : fmt::format("for {}: {}", CountOf(rerun.open_rows.size(), "open row"),
                          ListOfFew(rerun.open_rows));
    PrintLine(fmt::format("Run {}, {}", program.runs() + 1, rows), std::cerr);
  });
}

bool RunRepeatedly(ProgramRuns& program, int runs) {
  return RunPairs(program, nullptr, {}, static_cast<std::size_t>(runs));
}

Report Update(const GatedRun& run, const std::filesystem::path& baseline, ProgramRuns& program) {
  const int runs = run.runs.value_or(kRunsForBaseline);
  if (runs < static_cast<int>(kRunsForNoise)) {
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

// The cases of the rows that are confirmed to have got slowest, and have no explanation yet.
std::set<std::string> WorthExplaining(const Report& report) {
  constexpr std::size_t kMostRows = 5;
  std::multimap<double, std::string, std::greater<>> by_rise;
  for (const Entry& entry : EntriesOf(report)) {
    const ObservationData* const seen = entry.typical;
    const double rise = entry.change_pct().value_or(0);
    if (rise > 1 && entry.change->kind == Change::Kind::kRegressed && !entry.change->accepted &&
        seen->gpu && IsSampled(seen->origin()) && seen->gpu->explanation.empty())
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
    // It is no error if the filter chose only benchmarks that the old program lacks.
    const Notice::Level level = notice.topic == Notice::Topic::kEmptyFilter
                                    ? Notice::Level::kWarning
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

class ProgramTrial final : public Trial {
 public:
  // `old_program` is null where a baseline is stored.
  ProgramTrial(const GatedRun& run, ProgramRuns& program, ProgramRuns* old_program)
      : run_(run), program_(program), old_program_(old_program) {}

  Report Hold(Gpu& gpu) {
    // One run would miss what is slow in only some processes, and tell nothing of its noise.
    std::error_code ignored;
    const bool lacks_baseline = run_.baseline && !std::filesystem::exists(*run_.baseline, ignored);
    Run({}, lacks_baseline ? 1 : static_cast<std::size_t>(run_.runs.value_or(kRunsForNoise)));
    // Without a GPU the run is skipped, whether or not there is a baseline.
    const bool only_first_ran = (old_program_ ? old_program_->runs() == 0 : program_.runs() == 1);
    if (!can_go_on_ && only_first_ran) return program_.Gather();
    if (run_.baseline) {
      stored_ = ReadResults({*run_.baseline});
      scope_ = ScopeFor(program_.Gather(), stored_, gpu);
      scope_.row_of_command = {program_.Executable(), program_.RowName()};
      scope_.command = HashOfCommand(run_.request.command, run_.request.name, *run_.baseline);
    }
    Report report = SettleTrial(*this, scope_.design());
    if (run_.explains_regressions && can_go_on_) Explain(report);
    return report;
  }

  bool Run(const Rerun& rerun, std::size_t count) override {
    return can_go_on_ = can_go_on_ && RunPairs(program_, old_program_, rerun, count);
  }

  Report Judge(Runs runs) const override {
    const auto gather = [&](const ProgramRuns& side) {
      return runs == Runs::kAll ? side.Gather() : side.whole_runs();
    };
    Report report = gather(program_);
    if (old_program_ != nullptr) {
      CompareWithOldProgram(gather(*old_program_), run_.policy, report);
    } else {
      CompareWithBaseline(stored_, run_.policy, scope_, report);
    }
    return report;
  }

 private:
  // It adds causes, and changes no verdict.
  void Explain(Report& report) {
    const std::set<std::string> regressed = WorthExplaining(report);
    if (regressed.empty()) return;
    std::cerr << "The gate fails. Explaining what got slower.\n";
    program_.Explain(regressed);
    if (old_program_ != nullptr) old_program_->Explain(regressed);
    Report explained = Judge(Runs::kAll);
    report.judged = std::move(explained.judged);
    if (std::any_of(report.judged.begin(), report.judged.end(), [](const Judged& row) {
          const std::optional<GpuDetails>& gpu = row->gpu;
          return gpu && gpu->LacksLineInfo();
        }))
      report.Warn(Say(MessageKind::kNoLineInfo, Origin::kMeasure).text);
    for (Change& change : report.changes) {
      for (const Change& later : explained.changes) {
        if (change.kind == Change::Kind::kRegressed && later.kind == change.kind &&
            later.name == change.name && later.new_runs == change.new_runs)
          change.causes = later.causes;
      }
    }
  }

  const GatedRun& run_;
  ProgramRuns& program_;
  ProgramRuns* old_program_;
  Report stored_;
  Scope scope_ = {Scope::Of::kOldProgram};
  bool can_go_on_ = true;
};

}  // namespace

Report RunGated(const GatedRun& run, Gpu& gpu, const Settings& settings) {
  const RunRequest request = run.checkout ? OldSide(run.request, *run.checkout) : run.request;
  ProgramRuns program(request, gpu, settings);
  if (run.baseline && run.update_baseline) return Update(run, *run.baseline, program);
  if (run.baseline) return ProgramTrial(run, program, nullptr).Hold(gpu);
  if (!run.against) {
    RunRepeatedly(program, run.runs.value_or(1));
    return program.Gather();
  }
  Settings ungated = settings;
  ungated.gate = {};
  RunRequest old = OldSide(run.request, *run.against);
  if (old.ranges.empty()) old.name = program.RowName();
  ProgramRuns old_program(old, gpu, ungated);
  Report report = ProgramTrial(run, program, &old_program).Hold(gpu);
  // Another shard may run what this one leaves out.
  const auto of_unrun =
      run.request.leave_out.empty() ? Notice::Level::kUnsure : Notice::Level::kWarning;
  if (!report.changes.empty() && !WasInterrupted())
    AddCodeCauses({old_program.file(), old.folder}, {program.file(), request.folder}, run.policy,
                  of_unrun, report);
  return report;
}

}  // namespace kernelgate::internal
