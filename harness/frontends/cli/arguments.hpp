#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace kernelgate::internal {

/// The command line, as it was written.
struct Arguments {
  enum class Command : std::uint8_t {
    kRun,
    kCheck,
    kCompare,
    kCode,
    kBisect,
    kDoctor,
    kCounters,
    kCountGpus,
    kCheckRules,
    kShowVerdict
  };

  /// The words that name files, which are known even where the line has a mistake.
  struct Files {
    std::vector<std::string> out;
    std::vector<std::string> timeline;
    std::vector<std::string> reports;
    std::vector<std::string> results;  ///< Those that are read, with any baseline.
    std::vector<std::string> others;   ///< Any word that may name another input.
    std::string program = "kernelgate";
  };

  std::optional<Files> files;          ///< Of a command that writes any.
  std::optional<std::string> mistake;  ///< With one, nothing below can be trusted.

  Command command = Command::kRun;
  std::vector<std::string> paths;  ///< Results; for `run`, the program and its arguments.
  std::vector<std::string> limits;
  std::vector<std::string> limits_files;
  std::vector<std::string> accept;
  std::optional<std::string> tolerance;
  std::optional<std::string> comparison_flag;  ///< One that was given and needs a comparison.
  std::optional<std::string> out;
  std::optional<std::string> timeline;
  std::vector<std::string> reports;
  bool strict = false;
  bool required = false;
  bool allow_idle = false;
  std::optional<bool> explain;
  std::vector<std::string> ranges;
  std::vector<std::string> architectures;
  std::optional<int> runs;
  std::optional<std::string> timeout;
  std::optional<std::string> baseline;
  std::optional<std::string> against;
  std::optional<std::string> against_ref;
  std::optional<std::string> build;
  std::string good;
  std::string bad = "HEAD";
  bool update_baseline = false;
  bool ignore_missing = false;
  bool ignore_unlisted = false;
  std::optional<std::string> leave_out;
  std::optional<std::string> batch;  ///< The folder of a CTestBatch.
  std::optional<std::string> device;
  std::optional<std::string> chip;
  std::string glob = "*";
  std::string name;

  bool Compares() const {
    return baseline || against || against_ref || command == Command::kBisect;
  }
  bool RunsProgram() const { return command == Command::kRun || command == Command::kBisect; }
};

/// Nothing where it has printed the help or the version.
std::optional<Arguments> ParseArguments(int argc, char** argv);

}  // namespace kernelgate::internal
