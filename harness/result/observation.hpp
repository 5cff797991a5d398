#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "kernelgate/detail/session.hpp"
#include "result/diagnosis.hpp"
#include "result/machine_code.hpp"
#include "result/messages.hpp"
#include "trace/sample.hpp"
#include "trace/timeline.hpp"

namespace kernelgate::internal {

/// By the name of a metric, its value in each call.
using PerCall = std::map<std::string, std::vector<double>>;

/// What took a row's time. Rows of different timers are never compared.
enum class Timer : std::uint8_t { kCupti, kBenchmark, kNvbench, kNone };

enum class CacheMode : std::uint8_t { kCold, kHot };
inline const char* Name(CacheMode cache) { return cache == CacheMode::kCold ? "cold" : "hot"; }

struct Interval {
  double low;
  double high;
};

/// What the times on the host depend on, besides the code.
struct Host {
  std::string kind;        ///< Empty where the file does not tell.
  Seconds launch_cost{};   ///< Of an empty kernel, just after the row. Zero for a whole program.
  bool ran_first = false;  ///< Of a row that is traced once: none came before it in its process.
};

/// For how long the GPU is idle in a call, wherever one piece of work follows another.
struct Gap {
  std::string from;  ///< Empty for the beginning of the call, as `to` is for its end.
  std::string to;
  Seconds time{};
  std::vector<std::string> calls = {};  ///< The host's waits and allocations there.
};

/// The second body of Options::Versus.
struct Versus {
  std::string name;
  std::string metric;  ///< The time that is compared, where that is not the row's own.
};

/// Rises whenever the way of measuring changes, or a metric is added.
inline constexpr int kMethod = 4;
/// The first whose times are today's.
inline constexpr int kMethodOfTimes = 3;

/// Where a row ran, and what it did there.
struct GpuDetails {
  GpuInfo device;
  Host host;
  CacheMode cache = CacheMode::kCold;
  Origin origin = Origin::kMeasure;
  int method = kMethod;
  bool has_overlap = false;     ///< Its work is in a graph, or on several streams.
  bool time_is_chosen = false;  ///< By Options::Time.
  bool partial = false;         ///< The breakdown is what was gathered before a failure.
  std::vector<Work> breakdown;  ///< Per call, the longest first.
  /// By kernel, where a [selector] could not be judged from its line of the breakdown alone.
  std::map<std::string_view, PerCall> kernel_calls;
  std::map<std::string_view, Interval> kernel_intervals;  ///< Of each time that is not exact.
  std::map<std::string_view, Values> kernel_counters;     ///< The hardware's, by kernel.
  std::map<std::string_view, std::string> launchers;  ///< The function or Python line, by kernel.
  std::vector<Diagnosis> explanation;                 ///< The weightiest first.
  std::optional<Versus> versus;
  std::map<std::string, Seconds> ranges;  ///< The time of each NVTX range.
  std::vector<Gap> gaps;                  ///< The longest, and those with calls.
  /// Those behind peak_bytes and leaked_bytes, the largest first.
  std::map<std::string, std::vector<std::string>> allocations;
  Timeline timeline;  ///< Of one call.
  std::vector<Message> messages;
  std::optional<MachineCode> code;  ///< Of Origin::kCode, whose device is an architecture.

  bool LacksLineInfo() const {
    return std::any_of(explanation.begin(), explanation.end(),
                       [](const Diagnosis& one) { return one.lacks_line_info; });
  }
};

/// In the executable of a range's row, this comes before the --name of its command.
inline constexpr char kBeforeCommandName = ':';

/// The contents of an Observation, while they are put together. A result file holds all of them.
struct ObservationData {
  std::string executable;   ///< The name of its file.
  std::string interpreter;  ///< The file that ran it, where that is an interpreter.
  std::string name;
  std::string parent;  ///< The test in which Trace or Measure made this row, if any.
  int occurrence = 0;  ///< Its place among rows of the same name; 0 where their order tells that.
  Params params;       ///< Its name ends in them.
  std::string label;
  std::int64_t repetition = 0;
  std::int64_t repetitions = 1;
  std::int64_t iterations = 1;

  std::optional<Failure> failure;  ///< Whatever its limits say.
  Timer timer = Timer::kCupti;
  std::optional<Times> times;
  std::string time_metric;  ///< What the Time column shows.
  std::string why_untimed;

  Values values;  ///< Only those that can be trusted. Of a count, the largest in any call.
  Values least;   ///< The smallest of each count that varies.
  std::map<std::string, Interval> intervals;  ///< Of each time that is not exact.
  PerCall calls;  ///< Of gpu_time, of each count that varies, and of what is compared by process.
  bool calls_are_processes = false;           ///< As for a whole program, and in a baseline.
  std::map<std::string, std::string> absent;  ///< Why a metric that was sought has no value.
  /// Metrics whose value is that of the benchmark's own counter of the same name.
  std::set<std::string> shadowed;
  std::optional<GpuDetails> gpu;

  std::string_view gpu_name() const { return gpu ? std::string_view(gpu->device.name) : ""; }
  CacheMode cache() const { return gpu ? gpu->cache : CacheMode::kCold; }
  Origin origin() const { return gpu ? gpu->origin : Origin::kMeasure; }
  /// Whether the GPU did work, but its time is unknown.
  bool LacksTime() const;
  /// Of its messages of one severity, or of all.
  std::vector<std::string> Texts(std::optional<Message::Severity> severity = std::nullopt) const;
  std::vector<std::string> Uncertainties() const { return Texts(Message::Severity::kUnsure); }
};

/// What was seen of one row. It cannot change, is the same live and stored, and is cheap to copy.
/// Metric::Read gives each metric's value, or the reason why it has none.
class Observation {
 public:
  /// Data that has neither a valid time nor counts that stand without one becomes invalid.
  explicit Observation(ObservationData data);

  const ObservationData& operator*() const { return *data_; }
  const ObservationData* operator->() const { return data_.get(); }

 private:
  std::shared_ptr<const ObservationData> data_;
};

/// Such as "n:1024/dtype:fp16".
std::string TextOf(const Params& params);

/// Whether the GPU idles through much of the span, so that gpu_time leaves much out.
bool IsMostlyIdle(const ObservationData& seen);

/// The time by which these rivals are held against each other: the first one's own, unless none was
/// chosen and one of them is mostly idle.
std::string TimeToCompare(const std::vector<const ObservationData*>& rivals);

/// False for what no clock reads: less than zero, NaN, or decades.
inline bool IsATime(double seconds) { return seconds >= 0 && seconds < 1e9; }

/// To the picosecond, as a file keeps it. That drops the long tails of binary fractions.
double InNanoseconds(Seconds time);

}  // namespace kernelgate::internal
