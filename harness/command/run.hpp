#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "command/launcher.hpp"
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
      {};                     ///< Globs for the NVTX ranges that are the rows in its place.
  bool is_reference = false;  ///< It is only compared with: its rows are neither shown nor gated.
  std::filesystem::path folder = {};  ///< To run in; by default, ours.
  std::map<std::string, std::string> variables = {};
};

/// What a further run is for.
struct Rerun {
  /// kRepeatedRows drops the passing rows that are traced once, since a test pays for more set-up
  /// without its suite. A run that lacks no case keeps every row.
  enum class Keeps : bool { kAllRows, kRepeatedRows };

  static Rerun OfAll() { return {std::nullopt}; }
  bool IsEmpty() const { return cases && cases->empty(); }

  std::optional<std::set<std::string>> cases;  ///< The other cases of earlier runs are left out.
  Keeps keeps = Keeps::kAllRows;
};

/// Runs one program, any number of times, and gathers its rows.
class ProgramRuns {
 public:
  /// Throws Error where the program cannot be found.
  ProgramRuns(RunRequest request, Gpu& gpu, const Settings& settings);

  /// Runs it through once, in as many processes as that takes. Returns whether a further run could
  /// be of use. Throws Error.
  [[nodiscard]] bool RunOnce(const Rerun& rerun = Rerun::OfAll());

  /// Runs these cases once more to explain them, and adds that to their rows. Nothing else of that
  /// run is kept, so it changes no verdict.
  void Explain(const std::set<std::string>& cases);

  /// Of the row of a program that is not linked to the harness.
  std::string RowName() const;
  std::string Executable() const;

  /// The judged rows of all runs so far.
  Report Gather() const;

  /// The linked processes' rows in the latest runs that lacked no case.
  Report GatherWholeRuns(std::size_t latest) const;
  std::size_t whole_runs() const { return whole_runs_.size(); }

 private:
  Orders MakeOrders(const std::optional<std::set<std::string>>& only) const;
  Aftermath Start(const Orders& orders) const;
  void AddRow(Measurement measurement, const std::string& name, int run, Report& report) const;
  void AddRanges(Report& report) const;
  void RefuseRulesForInterpreter(Report& report) const;
  void AddUnlinkedRows(Report& report) const;
  void AddUnlinkedProcesses(const Aftermath& first);

  RunRequest request_;
  const Settings& settings_;
  std::filesystem::path file_;
  std::optional<std::string> script_;  // Where the program is only its interpreter.
  WholeProgram whole_;
  std::vector<Ending> idle_runs_;  // Those in which only linked processes have done work so far.
  bool lacks_attach_ = false;
  bool has_linked_ = false;
  Report linked_;                   // The rows of the processes that are linked to the harness.
  std::vector<Report> whole_runs_;  // The same, of each run that lacked no case.
  int runs_ = 0;
};

}  // namespace kernelgate::internal
