#include "command/trial.hpp"

#include <algorithm>
#include <functional>
#include <iostream>
#include <iterator>
#include <map>

#include "command/program_kinds.hpp"
#include "command/suspects.hpp"
#include "formats/entries.hpp"
#include "formats/result_reader.hpp"
#include "gate/comparison.hpp"
#include "measure/neighbours.hpp"

namespace kernelgate::internal {
namespace {

// A row needs 20 runs at most, but a test may get its own only after its measurements have theirs.
constexpr int kMostRounds = 40;
// Noise seldom makes a row worse in this many runs of its suite in a row.
constexpr std::size_t kRunsToScreen = 3;
constexpr const char* kBrokeOff =
    "The runs broke off before every suspect was settled. Run it again.";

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

RowNames Common(const RowNames& some, const RowNames& others) {
  RowNames rows;
  std::set_intersection(some.begin(), some.end(), others.begin(), others.end(),
                        std::inserter(rows, rows.end()));
  return rows;
}

class Trial {
 public:
  Trial(const GatedRun& run, ProgramRuns& program, ProgramRuns* old_program)
      : run_(run), program_(program), old_program_(old_program) {}

  Report Hold(Gpu& gpu) {
    // Without a GPU the run is skipped, whether or not there is a baseline.
    if (!program_.RunOnce()) return program_.Gather();
    if (run_.baseline) {
      stored_ = ReadResults({*run_.baseline});
      scope_ = ScopeFor(program_.Gather(), stored_, gpu);
      scope_.row_of_command = {program_.Executable(), program_.RowName()};
      scope_.command = HashOfCommand(run_.request.command, run_.request.name, *run_.baseline);
    } else {
      can_go_on_ = old_program_->RunOnce();
    }

    Report report = Judge();
    if (!RerunSuspects(report)) {
      report.AddError(Invalid(kBrokeOff));
      return report;
    }
    const std::set<std::string> regressed = WorthExplaining(report);
    // Where the gate fails anyway, further runs of the whole suite would change nothing.
    if (report.Overall() < Verdict::kFail) {
      report = RecheckWithinSuite(report);
    } else if (!regressed.empty() && run_.explains_regressions && can_go_on_) {
      std::cerr << "The gate fails. Explaining what got slower.\n";
      program_.Explain(regressed);
      if (old_program_ != nullptr) old_program_->Explain(regressed);
      report = Judge();
    }
    if (old_program_ == nullptr) DoubtTestsThatWereNotRerun(report);
    return report;
  }

 private:
  template <typename Gather>
  Report JudgeBy(Gather gather) const {
    Report report = gather(program_);
    if (old_program_ != nullptr) {
      CompareWithOldProgram(gather(*old_program_), run_.policy, report);
    } else {
      CompareWithBaseline(stored_, run_.policy, scope_, report);
    }
    return report;
  }

  Report Judge() const { return JudgeBy(std::mem_fn(&ProgramRuns::Gather)); }

  // A rerun can be whole for one side alone, if the other has a further case.
  std::size_t WholeRuns() const {
    return std::min(program_.whole_runs(),
                    (old_program_ != nullptr ? *old_program_ : program_).whole_runs());
  }

  Report JudgeWholeRuns(std::size_t latest) const {
    return JudgeBy([&](const ProgramRuns& side) { return side.GatherWholeRuns(latest); });
  }

  // New, old, old, new: a steady drift then weighs on both alike.
  void RunRound(const Rerun& rerun) {
    for (ProgramRuns* side : rounds_++ % 2 == 1 ? std::vector{old_program_, &program_}
                                                : std::vector{&program_, old_program_})
      can_go_on_ = can_go_on_ && (side == nullptr || side->RunOnce(rerun));
  }

  // Returns false if the runs broke off while there were suspects.
  bool RerunSuspects(Report& report) {
    const int full_rounds = run_.runs.value_or(1);
    const int last_round = std::max(full_rounds, rounds_ + kMostRounds);
    while (rounds_ < last_round) {
      const Rerun rerun = rounds_ < full_rounds     ? Rerun::OfAll()
                          : old_program_ != nullptr ? Suspects(report)
                                                    : SuspectsOfStoredBaseline(report);
      if (rerun.IsEmpty()) break;
      if (!can_go_on_) return false;
      if (rounds_ == full_rounds) std::cerr << "Running the suspects again, in fresh processes.\n";
      RunRound(rerun);
      report = Judge();
    }
    return true;
  }

  // Reruns without the other cases can clear a row wrongly: an earlier case may be what slows it,
  // and set-up that it pays for only when alone may drown its change.
  Report RecheckWithinSuite(const Report& settled) {
    Report in_suite = JudgeWholeRuns(WholeRuns());
    RowNames open = WorseRowsThatRanAlone(in_suite, settled);
    if (open.empty()) return settled;
    std::cerr << "Running the whole suite again, for suspects that were not confirmed alone.\n";
    for (int round = 0; round < kMostRounds && can_go_on_ && !open.empty(); ++round) {
      const bool is_screening = WholeRuns() < kRunsToScreen;
      if (!is_screening && !AnyIsUnsettled(open, in_suite)) break;
      RunRound(Rerun::OfAll());
      if (is_screening) open = Common(open, PerhapsWorseRows(JudgeWholeRuns(1)));
      in_suite = JudgeWholeRuns(WholeRuns());
      open = Common(open, WorseRows(in_suite));
    }
    if (old_program_ != nullptr)
      ExcuseSharedSetUp(open, old_program_->GatherWholeRuns(1), program_.GatherWholeRuns(1),
                        in_suite);
    Report report = Judge();
    // The further runs may have made a suspect of a row that had seemed settled.
    RerunSuspects(report);
    JudgeWithinSuite(open, in_suite, report);
    if (!can_go_on_) report.AddError(Invalid(kBrokeOff));
    return report;
  }

  const GatedRun& run_;
  ProgramRuns& program_;
  ProgramRuns* old_program_;  // Null where a baseline is stored.
  Report stored_;
  Scope scope_ = {Scope::Of::kOwnExecutables};
  int rounds_ = 1;
  bool can_go_on_ = true;
};

}  // namespace

Report RunTrial(const GatedRun& run, ProgramRuns& program, ProgramRuns* old_program, Gpu& gpu) {
  return Trial(run, program, old_program).Hold(gpu);
}

}  // namespace kernelgate::internal
