#include "command/run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <thread>
#include <utility>

#include "base/text.hpp"
#include "command/account.hpp"
#include "command/program.hpp"
#include "command/program_kinds.hpp"
#include "gate/unused_rules.hpp"
#include "result/row.hpp"
#include "session/judging.hpp"

namespace kernelgate::internal {
namespace {

// Adds what the linked processes of one start told to `run`. Returns whether cases remain.
bool AddJournals(const Outcome& start, Report& run) {
  bool cases_remain = false;
  bool exit_is_explained = start.journals.empty();
  for (const Journal& journal : start.journals) {
    Account account = Settle(journal, start.status);
    cases_remain = cases_remain || account.cases_remain;
    exit_is_explained = exit_is_explained || account.explains_exit;
    run.Merge(std::move(account.report));
  }
  if (!exit_is_explained) run.AddError(Invalid(start.status.Describe()));
  return cases_remain;
}

void ReportRowsOfOnlySomeRuns(const std::vector<Judged>& seen, std::size_t runs, Report& report) {
  for (const Row& row : GroupIntoRows(seen)) {
    if (row.Runs() >= runs || row.failure() != nullptr) continue;
    report.Add({Notice::Level::kUnsure,
                fmt::format("{} is in only {} of {} runs. Have every run measure the same rows.",
                            row.label, row.Runs(), runs),
                Notice::Topic::kRun, row.label});
  }
}

}  // namespace

ProgramRuns::ProgramRuns(RunRequest request, Gpu& gpu, const Settings& settings)
    : request_(std::move(request)),
      settings_(settings),
      file_(FindProgram(request_.command.at(0))),
      script_(ScriptOf(request_.command)),
      whole_(file_, gpu, settings) {
  linked_.executable = request_.command[0];
  // A script may build or write files before it starts CUDA, and a whole program's time holds its
  // start. Collecting tests side by side is what pytest-xdist does too.
  if (!request_.ranges.empty()) {
    can_start_early_ = false;
  } else if (Executable() == "pytest" || IsLinkedToThisRelease(file_)) {
    can_start_early_ = true;
  }
}

ChildOptions ProgramRuns::OptionsFor(const std::optional<std::set<std::string>>& only) const {
  ChildOptions options;
  options.flags = request_.other_flags;
  std::vector<std::string>& limits = request_.is_reference ? options.unjudged : options.flags;
  limits.insert(limits.end(), request_.limit_flags.begin(), request_.limit_flags.end());
  if (settings_.explain)
    options.flags.push_back(fmt::format("--gpu_explain={}", *settings_.explain));
  options.is_compared = request_.is_compared;
  options.ranges = request_.ranges;
  options.quiet = runs_ > 0 || !early_.empty() || request_.is_reference;
  options.whole_timeline = settings_.timeline && !options.quiet;
  // An empty executable stands for any.
  for (const std::string& name : request_.leave_out) options.leave_out.emplace("", name);
  for (const Judged& one : linked_.judged) {
    if (only && only->count(one->name) == 0) options.leave_out.emplace(one->executable, one->name);
  }
  return options;
}

std::unique_ptr<TracedLaunch> ProgramRuns::Start(ChildOptions options) const {
  return std::make_unique<TracedLaunch>(
      Launch{file_, request_.command, request_.variables, request_.timeout, request_.folder},
      std::move(options));
}

// Hidden output is shown once for each way of failing.
Outcome ProgramRuns::Finish(TracedLaunch& launch) {
  Outcome outcome = launch.Finish();
  const bool is_news = exits_shown_.emplace(outcome.status.kind, outcome.status.code).second;
  if (is_news && !outcome.hidden_output.empty() && !WasInterrupted()) {
    std::cerr << fmt::format("This run of the {} program failed, and printed:\n{}\n",
                             request_.is_reference ? "old" : "new", outcome.hidden_output);
  }
  return outcome;
}

bool ProgramRuns::RunInTurns(const std::vector<ProgramRuns*>& order, const Rerun& rerun,
                             const std::function<void(std::size_t)>& announce) {
  // Each holds the host's memory while it waits, but none of the GPU's.
  const std::size_t most_at_once = std::clamp(std::thread::hardware_concurrency(), 2U, 10U);
  const auto drop_early_starts = [&] {
    for (ProgramRuns* program : order) program->early_.clear();
  };
  for (std::size_t place = 0; place < order.size(); ++place) {
    const bool none_waits = std::all_of(order.begin(), order.end(),
                                        [](const ProgramRuns* one) { return one->early_.empty(); });
    const std::size_t last = std::min(place + most_at_once, order.size());
    std::vector<const TracedLaunch*> started;
    for (std::size_t next = place; none_waits && last > place + 1 && next < last; ++next) {
      ProgramRuns& program = *order[next];
      if (!program.can_start_early_.value_or(false)) break;
      started.push_back(
          program.early_.emplace_back(program.Start(program.OptionsFor(rerun.cases))).get());
    }
    if (!TracedLaunch::AwaitAll(started, order[place]->request_.timeout)) {
      drop_early_starts();
      for (ProgramRuns* program : order) program->can_start_early_ = false;
    }
    announce(place);
    if (!order[place]->RunOnce(rerun)) {
      drop_early_starts();
      return false;
    }
  }
  return true;
}

void ProgramRuns::AddUnlinkedProcesses(const Outcome& first) {
  if (first.journals.empty()) return whole_.AddRun(first.status, first.profiles);
  // A script may run linked and unlinked programs. The unlinked ones get a row of their own, while
  // the script's exit code is judged with the linked ones.
  const auto matters = [](const Profile& profile) {
    return !profile.total.work.empty() || !profile.problem.empty() || !profile.complete;
  };
  const ExitStatus status = {ExitStatus::Kind::kExited, 0, "", first.status.wall,
                             first.status.left_running};
  if (!whole_.ran() && std::none_of(first.profiles.begin(), first.profiles.end(), matters))
    return idle_runs_.push_back(status);
  for (const ExitStatus& idle : std::exchange(idle_runs_, {})) whole_.AddRun(idle, {});
  whole_.AddRun(status, first.profiles);
}

bool ProgramRuns::RunOnce(const Rerun& rerun) {
  const bool is_early = !early_.empty();
  std::unique_ptr<TracedLaunch> launch =
      is_early ? std::move(early_.front()) : Start(OptionsFor(rerun.cases));
  if (is_early) early_.pop_front();
  ChildOptions options = launch->options();
  Outcome start = Finish(*launch);
  const bool is_linked_itself =
      !start.journals.empty() && start.profiles.empty() &&
      std::all_of(start.journals.begin(), start.journals.end(),
                  [&](const Journal& journal) { return journal.executable == Executable(); });
  if (!can_start_early_) can_start_early_ = is_linked_itself && start.awaited_turn;
  if (is_early && start.journals.empty() && !WasInterrupted()) {
    // It is judged as a whole program after all, whose time must not hold the wait.
    can_start_early_ = false;
    early_.clear();
    start = Finish(*Start(options));
  }
  const bool is_whole = options.leave_out == OptionsFor(std::nullopt).leave_out;
  ++runs_;
  AddUnlinkedProcesses(start);
  has_linked_ = has_linked_ || !start.journals.empty();
  if (runs_ == 1) lacks_attach_ = start.journals.empty() && UsesGoogleBenchmark(file_);

  Report run;
  for (const Journal& journal : start.journals) {
    for (const std::string& name : request_.leave_out)
      run.left_out.emplace(journal.executable, name);
  }
  while (AddJournals(start, run)) {
    for (const Judged& one : run.judged) options.leave_out.emplace(one->executable, one->name);
    start = Finish(*Start(options));
    if (start.journals.empty())
      run.AddError(Invalid("It did not start again. " + start.status.Describe()));
  }
  const auto is_dropped = [&](const Judged& one) {
    return !is_whole && rerun.drops_traced_parts && IsTracedPart(one->origin()) &&
           one.verdict() == Verdict::kPass;
  };
  run.judged.erase(std::remove_if(run.judged.begin(), run.judged.end(), is_dropped),
                   run.judged.end());
  // However many processes it took, it is one run to the statistics.
  for (Judged& one : run.judged) one.process = 0;
  const bool broke_off = run.gpu_skipped || start.status.kind == ExitStatus::Kind::kInterrupted;
  if (is_whole && !broke_off) {
    whole_runs_.Merge(run);
    ++whole_run_count_;
  }
  linked_.Merge(std::move(run));
  return !whole_.failed() && !broke_off;
}

void ProgramRuns::Explain(const std::set<std::string>& cases) {
  ChildOptions options = OptionsFor(cases);
  options.flags.emplace_back("--gpu_explain");
  Report run;
  AddJournals(Finish(*Start(options)), run);
  const std::vector<Row> rows = GroupIntoRows(linked_.judged);
  for (const Row& explained : GroupIntoRows(run.judged)) {
    const auto row = std::find_if(rows.begin(), rows.end(), [&](const Row& one) {
      return one.id.Key() == explained.id.Key();
    });
    const GpuDetails found = explained.Typical().gpu.value_or(GpuDetails());
    if (row == rows.end() || found.explanation.empty()) continue;
    for (const Judged* one : row->observations) {
      ObservationData seen = *one->observation;
      if (!seen.gpu) continue;
      seen.gpu->explanation = found.explanation;
      seen.gpu->launchers = found.launchers;
      for (const auto& [kernel, counters] : found.kernel_counters)
        seen.gpu->kernel_counters[kernel].insert(counters.begin(), counters.end());
      linked_.judged[static_cast<std::size_t>(one - linked_.judged.data())].observation =
          Observation(std::move(seen));
    }
  }
}

std::string ProgramRuns::Executable() const {
  const std::string program = script_.value_or(file_.filename());
  // The rows of ranges have their own names, so only this can tell two commands apart.
  return request_.ranges.empty() || request_.name.empty()
             ? program
             : program + kBeforeCommandName + request_.name;
}

std::string ProgramRuns::RowName() const {
  return request_.name.empty() ? script_.value_or(file_.filename()) : request_.name;
}

void ProgramRuns::AddRow(Measurement measurement, const std::string& name, int run,
                         Report& report) const {
  const std::string file = file_.filename();
  measurement.seen.executable = Executable();
  if (IsInterpreter(file)) measurement.seen.interpreter = file;
  report.judged.emplace_back(JudgeMeasurement(measurement, {name}, settings_.gate)).process = run;
  report.gpu_skipped = report.gpu_skipped || measurement.Ended(Failure::Kind::kNotTraced);
}

void ProgramRuns::AddRanges(Report& report) const {
  try {
    const auto linked_rows = static_cast<std::ptrdiff_t>(report.judged.size());
    int run = 0;
    for (auto& ranges : whole_.ConcludeRanges()) {
      for (auto& [name, measurement] : ranges) AddRow(std::move(measurement), name, run, report);
      ++run;
    }
    ReportRowsOfOnlySomeRuns({report.judged.begin() + linked_rows, report.judged.end()},
                             static_cast<std::size_t>(run), report);
    for (const std::string& glob : request_.ranges) {
      if (std::none_of(report.judged.begin(), report.judged.end(),
                       [&](const Judged& row) { return MatchesGlob(glob, row->name); }))
        throw Error(fmt::format(
            "--ranges '{}' matches no range that was entered. Check its spelling.", glob));
    }
  } catch (const Error&) {
    report.AddError(CaughtFailure());
  }
}

void ProgramRuns::RefuseRulesForInterpreter(Report& report) const {
  if (!script_ || !request_.name.empty()) return;
  for (const Rule* rule : settings_.gate.rules.Naming(file_.filename())) {
    if (MatchesGlob(rule->match, *script_)) continue;
    report.AddError(Invalid(fmt::format(
        "The rule for '{}' names the interpreter, but the row is named {}. Match that name.",
        rule->match, *script_)));
  }
}

void ProgramRuns::AddUnlinkedRows(Report& report) const {
  const bool by_ranges = !request_.ranges.empty();
  if (by_ranges && !whole_.ran()) {
    report.AddError(Invalid(
        "--ranges has no effect on a program that is linked to kernelgate. Leave it out, and limit "
        "range_time[name] or use Trace."));
  }
  if (!whole_.ran()) return;
  if (!request_.leave_out.empty() && !request_.is_reference && !has_linked_ && !whole_.failed()) {
    report.AddError(
        Invalid("--leave-out has no effect on a program that is not linked to kernelgate. Choose "
                "its work with its own arguments."));
  }
  if (by_ranges && !whole_.failed()) {
    AddRanges(report);
  } else {
    AddRow(whole_.Conclude(), RowName(), 0, report);
    RefuseRulesForInterpreter(report);
  }
  if (lacks_attach_ && !by_ranges) {
    report.Warn(fmt::format(
        "{0} uses Google Benchmark but is not attached, so its one row mixes all benchmarks and "
        "varies from run to run. For a row each, add this line to its CMakeLists.txt: "
        "target_link_libraries({0} PRIVATE kernelgate::attach)",
        file_.filename().string()));
  }
  if (report.versions.driver.empty()) report.versions = whole_.versions();
  if (linked_.judged.empty() && !(by_ranges && whole_.failed()))
    ReportUnusedRules(settings_.gate, {Catalogue::Of::kProgram, true}, report);
}

Report ProgramRuns::Gather() const {
  Report report = linked_;
  AddUnlinkedRows(report);
  ReportRowsOfOnlySomeRuns(whole_runs_.judged, whole_run_count_, report);
  return report;
}

}  // namespace kernelgate::internal
