#pragma once

#include <functional>
#include <iosfwd>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "result/report.hpp"
#include "session/mailbox.hpp"
#include "session/meter.hpp"
#include "session/program_tracer.hpp"
#include "session/settings.hpp"

namespace kernelgate::internal {

/// What a process has one of: its settings, its GPU and its result file.
class Harness {
 public:
  /// Takes a framework's flags out of the command line. Throws Error.
  using FlagParser = void (*)(int* argc, char** argv);

  /// Never destroyed, as CUPTI calls back into it until the process is gone.
  static Harness& Get();

  /// Puts another GPU in the place of CUDA's, before Initialize.
  void UseGpu(std::unique_ptr<Gpu> gpu);

  Gpu& gpu() { return *gpu_; }

  /// Traces the whole process for `kernelgate run`, until the program turns to the harness itself.
  void TraceProgram();

  /// Whether `kernelgate run` takes the rows. It goes on after a crash, and prints the summary.
  bool supervised() const { return mailbox_.has_value(); }

  /// Whether the command wants nothing printed or written, as this is not its first run.
  bool quiet() const { return orders_.quiet; }

  /// Notes which of all names a filter has chosen, and returns those that are still wanted.
  std::set<std::string> Plan(const std::vector<std::string>& all,
                             const std::vector<std::string>& chosen, Report& report);

  /// Tells the command that the rest needs a fresh process.
  void AskForRestart();

  /// Has Initialize call `parser`.
  void AddFramework(FlagParser parser);

  /// Throws Error.
  void Initialize(int* argc, char** argv);
  bool initialized() const { return initialized_; }

  /// Without Initialize, these come from the environment alone. Both throw Error.
  const Settings& settings();
  Meter& meter();

  /// Adds a judged row to a report, with no more than the outputs will need.
  void Keep(Row row, Report& report);

  /// Writes the result file, prints the summary and returns the exit code.
  int Finish(Report& report, std::ostream& out);

  /// Keeps a row that was measured outside any framework, for the result file at exit.
  void KeepLoose(const Row& row);

  /// A test framework's say in Trace and Measure. Without one, rows are kept loose.
  struct Host {
    std::function<std::string(const std::string& name)> name_row;
    std::function<void(const Row& row)> take_row;
  };
  std::optional<Host> host;

  /// Sees each row that Keep is given.
  std::function<void(const Row&)> on_row;

 private:
  Harness();
  void Configure(std::vector<std::string> flags);
  void Write(Report& report);
  void WriteLooseRows();

  std::unique_ptr<Gpu> gpu_;
  std::vector<FlagParser> frameworks_;
  bool initialized_ = false;
  std::string executable_;
  std::recursive_mutex mutex_;
  std::optional<Settings> settings_;
  std::optional<Meter> meter_;
  std::optional<Mailbox> mailbox_ = Mailbox::FromEnvironment();
  Orders orders_;
  std::optional<ProgramTracer> program_tracer_;
  Report loose_;
  bool written_ = false;
};

/// Prints the message and ends the process with exit code 2. No destructor runs.
[[noreturn]] void ExitInvalid(const std::string& message);

}  // namespace kernelgate::internal
