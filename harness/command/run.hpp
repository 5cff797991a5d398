#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "command/supervisor.hpp"
#include "command/whole_program.hpp"
#include "session/settings.hpp"

namespace kernelgate::internal {

struct RunRequest {
  std::vector<std::string> command;
  std::vector<std::string> flags;  ///< For a program that is linked to the harness.
  std::optional<Seconds> timeout;
  std::string name;           ///< Of the row of a program that is not; its file's name by default.
  bool is_reference = false;  ///< It is only compared with: its rows are neither shown nor gated.
};

/// The clash with a tool that has itself loaded into every CUDA program, if there is one.
std::optional<std::string> InjectedTool();

/// Runs one program, any number of times, and gathers its rows.
class ProgramRuns {
 public:
  /// Throws Error where the program cannot be found.
  ProgramRuns(RunRequest request, Gpu& gpu, const Settings& settings);

  /// Runs it through once, in as many processes as that takes. Returns whether a further run could
  /// be of use. Throws Error.
  bool RunOnce(const RowNames& leave_out = {});

  /// The judged rows of all runs so far.
  Report Gather() const;

 private:
  std::pair<Ending, std::vector<Journal>> Start(const Orders& orders,
                                                std::vector<Profile>& profiles);
  bool Absorb(const Journal& journal, const Ending& ending, Orders& orders);
  void Keep(Row row, Orders& orders);

  RunRequest request_;
  const Settings& settings_;
  std::filesystem::path file_;
  WholeProgram traced_;
  Report report_;
  int process_ = -1;
};

}  // namespace kernelgate::internal
