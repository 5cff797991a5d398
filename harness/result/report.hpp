#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "kernelgate/verdict.hpp"
#include "result/change.hpp"
#include "result/measurement.hpp"
#include "result/metrics.hpp"

namespace kernelgate::internal {

/// One limit, judged.
struct Check {
  std::string limit;
  Verdict verdict = Verdict::kPass;
  std::optional<double> value;
  std::string message;
  std::vector<std::string> evidence;  ///< Of a failure: the work or calls that caused it.

  /// The message, with the evidence on lines below it.
  std::string Explanation() const;
};

struct RowTimes {
  Seconds real{};
  Seconds cpu{};
};

/// What took a row's time. Rows of different timers are never compared.
enum class Timer : std::uint8_t { kCupti, kBenchmark, kNvbench };

/// By executable and name.
using RowNames = std::set<std::pair<std::string, std::string>>;

/// One repetition of one benchmark, on the GPU or the CPU.
struct Row {
  std::string name;
  std::string executable;  ///< The name of its file.
  int process = 0;         ///< Tells apart the runs of `kernelgate run`.
  std::string file;        ///< With the date, where a stored row came from.
  std::string date;
  std::string label;
  std::int64_t repetition = 0;
  std::int64_t repetitions = 1;
  std::int64_t iterations = 1;
  std::optional<RowTimes> times;  ///< Absent where there is no valid time.
  std::vector<double> runs;  ///< Where it stands for several processes, each one's time in seconds.
  Timer timer = Timer::kCupti;
  std::string time_metric;
  Values counters;
  std::optional<Summary> gpu;
  std::vector<Check> checks;
  Verdict verdict = Verdict::kPass;
  std::string reason;  ///< Why the row is invalid or skipped, whatever its limits say.

  std::string_view gpu_name() const { return gpu ? std::string_view(gpu->device.name) : ""; }

  /// The reason, and the message of each check that did not pass.
  std::vector<std::string> Problems() const;
};

/// The software that took the measurements; empty where it was not loaded.
struct Versions {
  std::string driver;
  std::string cupti;
};

/// Everything that a process or a command found.
struct Report {
  std::string executable;
  std::string date;  ///< Of a stored result.
  Versions versions;
  std::vector<Row> rows;
  int processes = 0;  ///< How many Merge has numbered.
  RowNames left_out;  ///< By a filter.
  std::vector<Change> changes;
  std::vector<std::string> doubts;  ///< Any makes the run unsure.
  bool strict = false;              ///< What is unsure fails.
  std::vector<std::string> errors;  ///< Those that belong to no row. Any makes the run invalid.
  std::vector<std::string> warnings;
  bool gpu_skipped = false;  ///< A row was skipped for want of a GPU or of tracing.

  Verdict Overall() const;

  /// Adds the rows of a stored result, as further processes.
  void Merge(Report other);
};

void AddOnce(const std::vector<std::string>& more, std::vector<std::string>& lines);

std::string_view Name(Verdict verdict);
/// The reverse of Name. Throws Error.
Verdict ParseVerdict(std::string_view name);
std::string_view Name(CacheMode cache);

}  // namespace kernelgate::internal
