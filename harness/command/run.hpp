#pragma once

#include <deque>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "command/launcher.hpp"
#include "command/trial.hpp"
#include "command/whole_program.hpp"
#include "session/settings.hpp"

namespace kernelgate::internal {

struct RunRequest {
  std::vector<std::string> command;
  // For a program that is linked to the harness.
  std::vector<std::string> limit_flags;
  std::vector<std::string> other_flags;
  std::set<std::string> leave_out = {};

  std::optional<Seconds> timeout = {};
  std::string name =
      {};  ///< Of the row of a program that is not; its file's or script's by default.
  std::vector<std::string> ranges =
      {};  ///< Globs for the NVTX ranges that are the rows in its place.
  bool is_compared = false;
  bool is_reference = false;  ///< It is only compared with: its rows are neither shown nor gated.
  std::filesystem::path folder = {};  ///< To run in; by default, ours.
  std::map<std::string, std::string> variables = {};
};

/// Runs one program, any number of times, and gathers its rows.
class ProgramRuns {
 public:
  /// Throws Error where the program cannot be found.
  ProgramRuns(RunRequest request, Gpu& gpu, const Settings& settings);

  /// Runs the programs through, one after another, each in as many processes as that takes. Their
  /// starts overlap where that is safe. `announce` gets the place of each before its turn. Returns
  /// whether all ran, and a further run could be of use. Throws Error.
  static bool RunInTurns(const std::vector<ProgramRuns*>& order, const Rerun& rerun,
                         const std::function<void(std::size_t)>& announce);

  int runs() const { return runs_; }
  const std::filesystem::path& file() const { return file_; }

  /// Runs these cases once more to explain them, and adds that to their rows. Nothing else of that
  /// run is kept, so it changes no verdict.
  void Explain(const std::set<std::string>& cases);

  /// Of the row of a program that is not linked to the harness.
  std::string RowName() const;
  std::string Executable() const;

  /// The judged rows of all runs so far.
  Report Gather() const;

  /// The linked processes' rows in the runs that lacked no case.
  const Report& whole_runs() const { return whole_runs_; }

 private:
  ChildOptions OptionsFor(const std::optional<std::set<std::string>>& only) const;
  std::unique_ptr<TracedLaunch> Start(ChildOptions options) const;
  Outcome Finish(TracedLaunch& launch);
  bool RunOnce(const Rerun& rerun);
  void AddRow(Measurement measurement, const std::string& name, int run, Report& report) const;
  void AddRanges(Report& report) const;
  void RefuseRulesForInterpreter(Report& report) const;
  void AddUnlinkedRows(Report& report) const;
  void AddUnlinkedProcesses(const Outcome& first);

  RunRequest request_;
  const Settings& settings_;
  std::filesystem::path file_;
  std::optional<std::string> script_;  // Where the program is only its interpreter.
  WholeProgram whole_;
  std::vector<ExitStatus>
      idle_runs_;  // Those in which only linked processes have done work so far.
  bool lacks_attach_ = false;
  bool has_linked_ = false;
  Report linked_;      // The rows of the processes that are linked to the harness.
  Report whole_runs_;  // The same, of each run that lacked no case.
  std::size_t whole_run_count_ = 0;
  std::deque<std::unique_ptr<TracedLaunch>> early_;  // Started before their turns.
  std::optional<bool> can_start_early_;              // Unknown until it has run once.
  std::set<std::pair<ExitStatus::Kind, int>> exits_shown_;
  int runs_ = 0;
};

}  // namespace kernelgate::internal
