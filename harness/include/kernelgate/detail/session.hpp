#pragma once

// All that a frontend sees of the core. What is under detail/ may change in any release.

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "kernelgate/detail/failure.hpp"
#include "kernelgate/detail/text.hpp"
#include "kernelgate/result.hpp"

namespace kernelgate::internal {

/// Numbers by the name of their metric or counter.
using Values = std::map<std::string, double>;

/// The names and values that tell the rows of a sweep apart, in the user's order.
using Params = std::vector<std::pair<std::string, std::string>>;

/// What the user adds to a row of Measure or of a trace.
struct Annotation {
  Params params;
  Values counters;
};

/// The Time and CPU columns.
struct Times {
  Seconds real;
  Seconds cpu;
};

/// What a program could run, and what its filter chose.
struct Suite {
  enum class Of : std::uint8_t { kBenchmarks, kTests };

  Of of;
  std::vector<std::string> all;
  std::vector<std::string> chosen;
  bool any_on_gpu;
  bool is_attached = false;  ///< Any case may turn out to use the GPU.
};

/// One repetition of a benchmark or test.
struct Case {
  std::string name;
  std::int64_t repetition = 0;
  std::int64_t repetitions = 1;
  std::int64_t iterations = 1;
  std::string label = {};
  Values counters = {};     ///< The benchmark's own.
  std::string parent = {};  ///< Of a row that Trace or Measure adds, the case that is open.
  Params params = {};
};

struct Measurement;

/// A body that has been measured, and waits to be recorded with its case.
struct Measured {
  std::shared_ptr<const Measurement> measurement;
  std::optional<Failure> failure;
  std::optional<Seconds> time;  ///< For the Time column; absent where there is no valid one.
  Values metrics;
  double rate_share = 1;  ///< Of a Loop's own rates, what the GPU's time allows.
};

/// Is told what a benchmark does with its framework's timer. No function throws.
class LoopListener {
 public:
  virtual void Begin() = 0;
  virtual void Pause() = 0;
  virtual void Resume() = 0;
  /// The benchmark gives the time of an iteration itself.
  virtual void Report(Seconds time) = 0;
  virtual void End() = 0;

 protected:
  ~LoopListener() = default;
};

/// A benchmark that has a loop of its own, and has just been timed by its framework.
struct Loop {
  /// Runs it once more, set-up included, with at least so many iterations. Returns how many it
  /// made. Throws Error.
  std::function<std::int64_t(std::int64_t iterations, LoopListener& listener)> run;
  std::int64_t iterations;  ///< That the framework ran. More may be too many for its data.
  Seconds time;             ///< Of one of those, as is the next.
  Seconds cpu_time;
  std::optional<Seconds> rate_time = {};  ///< Likewise: what its rates, if any, are divided by.
};

/// What came of a case: it was measured on the GPU, timed by its framework, or neither.
using CaseOutcome = std::variant<Measured, Times, Failure>;

/// A judged row, ready to be shown.
struct ShownRow {
  std::string name;
  Verdict verdict;
  std::optional<Failure> failure;
  std::vector<std::string> problems;  ///< The failure, and each limit that did not pass.
  bool limited;                       ///< Whether a limit from outside the code may apply to it.
  std::optional<Times> times;
  Values values;
  Values own_counters;  ///< Those of the values that the benchmark set itself.
  // Whole lines of text.
  std::string headline;
  std::string breakdown;
  std::vector<std::string> messages;
};

/// What an interpreter knows better than the process does.
struct Embedding {
  std::string program;                       ///< Stands for the executable in its rows.
  std::vector<std::string> package_folders;  ///< Where pip may have put CUPTI.
  /// Where the program's own code made the call of CUDA that is under way; empty if unknown. It is
  /// called on any thread, from within CUPTI, and must neither block for long nor throw.
  std::string (*name_caller)();
  /// How its users write one of the Options, such as "MaxTime".
  std::string (*spell_option)(std::string_view option);
  /// Starts or stops passing CuPy's blocks to OnAllocate and OnFree. Returns whether it now does.
  bool (*follow_cupy)(bool on);
  void (*collect_garbage)();
};

/// The process's settings, its GPU and its results. A frontend calls Start, Plan, then the
/// functions for each case, and Finish. No function exits, and none throws unless memory runs out:
/// what goes wrong is returned, or ends in the verdict of its row or of the run.
class Session {
 public:
  /// Takes a framework's flags out of the command line. It may throw Error.
  using FlagParser = void (*)(int* argc, char** argv);
  using RowListener = std::function<void(const ShownRow&)>;

  /// Never destroyed, as CUPTI calls back into it until the process is gone.
  static Session& Get();

  /// Call it before Start. From then on, CUPTI is held only while something is measured, so that
  /// the profilers of the interpreter's frameworks can have it in between.
  virtual void Embed(const Embedding& embedding) = 0;
  /// Has Start call the parser.
  virtual void AddFramework(FlagParser parser) = 0;
  /// Reads the flags and starts to listen to CUDA. Without it, the environment alone is read.
  [[nodiscard]] virtual std::optional<Failure> Start(int* argc, char** argv) = 0;
  /// The same, but leaves the frameworks' flags to the program, or to a later Start.
  [[nodiscard]] virtual std::optional<Failure> StartAlone(int* argc, char** argv) = 0;
  /// Before Start: no code of the user's runs between that and Plan.
  virtual void NoteOwnMain() = 0;
  virtual bool started() const = 0;
  /// Whether `kernelgate run` takes the rows. It goes on after a crash, and prints the summary.
  virtual bool supervised() const = 0;
  /// Whether nothing should be printed or written, because this is one of the command's reruns.
  virtual bool quiet() const = 0;
  /// Whether what is unsure fails.
  virtual bool strict() const = 0;
  /// Whether limits from outside the code, a file or the command need a row for every case.
  virtual bool wants_every_case() const = 0;
  /// Whether a measurement or trace is under way, so that no other tool can have CUPTI.
  virtual bool HoldsCupti() = 0;

  /// Returns the chosen cases that should run. Each must be ended or recorded before Finish,
  /// or before a further Plan.
  virtual std::set<std::string> Plan(const Suite& suite) = 0;
  /// Why nothing can be measured here, if so. Starts CUDA.
  virtual std::optional<Failure> CheckGpu() = 0;
  /// For a case that skips itself, perhaps for want of a GPU. The same, but only if one is
  /// required.
  virtual std::optional<Failure> CheckRequiredGpu() = 0;

  // For cases that are traced whole, such as tests. Trace and Measure add rows below the open case.

  /// The listener is told of each row of Trace and Measure, and may throw through them.
  virtual void Listen(RowListener listener) = 0;
  virtual void BeginCase(const Case& which) = 0;
  /// Forgets the open case's work, and traces none until BeginCase is called again. While a trace
  /// of BeginTrace is open, it does nothing and returns false.
  virtual bool DropCaseTrace() = 0;
  /// Names the rows from now on, and traces nothing. BeginCase may follow, for a part of the case.
  /// Set-up that cases share has a name of its own, and the case that it runs for as its parent.
  virtual void EnterCase(const Case& which) = 0;
  virtual Result Trace(const std::function<void()>& body, const Options& options) = 0;
  virtual Result Measure(const std::function<void()>& body, const Options& options,
                         const Annotation& annotation) = 0;
  /// Trace, for work that is no function. Pass what it returns to EndTrace or DropTrace. Traces and
  /// measurements within count as they do in a case. The cache is left as it is.
  virtual int BeginTrace(const Options& options, const Annotation& annotation) = 0;
  virtual Result EndTrace(int trace) = 0;
  /// Ends it without a row.
  virtual void DropTrace(int trace) = 0;
  /// Until what it returns is passed to DropTrace, no trace around it counts the process's work.
  virtual int BeginAside() = 0;
  /// An aside for the first call of the next Measure's body or rival. What that keeps counts in its
  /// peak_bytes, unless DropFirstCalls comes before the Measure.
  virtual int BeginFirstCall(bool of_rival, const Options& options) = 0;
  virtual void DropFirstCalls() = 0;
  /// Measure, for an autotuner: it adds no row, and reads no counters. A body without GPU work has
  /// one value, a gpu_time of 0.
  virtual Result MeasureWithoutRow(const std::function<void()>& body, const Options& options) = 0;
  /// `own` tells that the case failed or skipped itself. Returns a row if wants_every_case().
  virtual std::optional<ShownRow> EndCase(const std::optional<Failure>& own) = 0;

  // For cases that are one body, and whose counters come later, such as benchmarks.

  /// `name` is the case's, for the rules that ask for hardware counters; empty if it is unknown.
  virtual Measured MeasureCase(const std::string& name, const std::function<void()>& body,
                               const Options::Values& options) = 0;
  /// Measures one iteration. Nothing where the loop neither works on the GPU, waits nor allocates.
  virtual std::optional<Measured> MeasureLoop(const std::string& name, const Loop& loop) = 0;
  virtual ShownRow RecordCase(const Case& which, bool on_gpu, const CaseOutcome& outcome) = 0;

  // For a suite that is spread over several processes, one of which plans and finishes.

  /// Hands each row to `send` in place of the files and the command.
  virtual void SendRows(std::function<void(const std::string&)> send) = 0;
  virtual void ReceiveRow(const std::string& sent) = 0;
  /// These hold the GPU too, but the frontend keeps them off it during a measurement.
  virtual void SetCompanions(const std::vector<unsigned>& processes) = 0;
  /// Waits for the work of this process, if it has started CUDA.
  virtual void AwaitGpu() = 0;

  /// Keeps the rows for PrintRows and Finish, even where there is no plan.
  virtual void KeepRows() = 0;
  /// A line for each row so far.
  virtual void PrintRows(std::ostream& out) const = 0;

  /// Makes the run invalid, for a cause that belongs to no case.
  virtual void AddFailure(const Failure& failure) = 0;
  /// The first such cause, the session's own included; or the lack of memory or disk.
  virtual std::optional<Failure> failure() const = 0;
  /// Tells the command that the remaining cases need a fresh process.
  virtual void AskForRestart() = 0;
  /// Writes the files, prints the summary and returns the verdict of the run.
  virtual Verdict Finish(std::ostream& summary) = 0;
  /// For a process that exits, with or without Finish. Writes any files that are still due, and
  /// returns why the run is invalid if nothing has reported that yet.
  virtual std::optional<Failure> FinishAtExit() = 0;

 protected:
  ~Session() = default;
};

/// Every metric that has a value.
const Values& ValuesOf(const Result& result);
const std::string& NameOf(const Result& result);
/// As a row of the result file.
std::string ToJson(const Result& result);
/// Throws Error where one has the name of a metric, which would hide it.
void RequireOwnNames(const Values& counters);
/// The row without its problems.
std::string TextOfRow(const Result& result);
/// Of the gpu_time of the calls; `fraction` runs from 0 to 1. Throws Error.
Seconds TimeQuantile(const Result& result, double fraction);

/// Results that the user holds against each other.
struct Sweep {
  struct Row {
    std::string variant;
    std::optional<double> time_vs_best;  ///< Among those with its parameters.
    std::optional<std::string> ranked_by;
  };

  std::string text;
  std::string html;
  std::vector<Row> rows;  ///< In the order of the results.
};
Sweep ReportSweep(const std::vector<Result>& results);

/// The part of --help that lists the --gpu_* flags.
std::string FlagHelp();

/// Whether a command line or the environment asks for limits or for a file.
bool AsksForAnything(const std::vector<std::string>& arguments);

}  // namespace kernelgate::internal
