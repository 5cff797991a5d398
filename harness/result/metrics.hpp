#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/units.hpp"
#include "result/observation.hpp"

namespace kernelgate::internal {

/// A metric's value in an observation.
struct Reading : Estimate {
  Reading() = default;
  explicit Reading(double exact) : Estimate{exact, exact, exact}, least(exact) {}

  double least = 0;           ///< Of a count, the smallest in any call; `value` is the largest.
  std::vector<double> calls;  ///< The value in each call, where that was kept.
};

/// Why a metric has no value.
struct Absent {
  std::string reason;
  bool was_measured = false;  ///< It had a value, but the file that held the row did not keep it.
};

using ValueOrReason = std::variant<Reading, Absent>;

/// One entry of the table of metrics.
struct MetricDefinition {
  enum class Kind : std::uint8_t {
    kTime,        ///< The average call's.
    kCount,       ///< Exact. A limit on it must hold in every call.
    kStatistic,   ///< Describes the measurement as a whole.
    kHardware,    ///< Read on request, in calls of its own.
    kColumn,      ///< Any benchmark can have it, on the GPU or not.
    kOwnCounter,  ///< Any other name: a counter that the benchmark sets itself.
  };
  enum class Selector : std::uint8_t { kNone, kKernels, kRange };
  enum class Worse : std::uint8_t { kMore, kLess, kEither };
  /// When a rise fails against a baseline.
  enum class Held : std::uint8_t { kOnRequest, kUnlessFaster, kIfNew, kAlways };

  std::string name;
  Unit unit;
  Kind kind;
  // At most one of these three gives the value. With none, whoever measures it sets it.
  std::function<double(const Sample&)> of_call = nullptr;
  std::function<double(const Work&)> of_work = nullptr;  ///< For each line of the breakdown.
  std::function<std::optional<double>(const ObservationData&)> derive = nullptr;

  /// Of a count of the host's calls, where the log lists them.
  std::vector<HostCall> CallLog::*counted_calls = nullptr;
  bool is_of_memory = false;  ///< GpuDetails::allocations tells what is behind it.
  bool is_resource = false;   ///< Lines give their largest `of_work`, not the sum.
  Selector selector = Selector::kNone;
  /// For a value that follows from times. Any other has the interval that was stored, or none.
  std::function<Interval(const ObservationData&, double value)> interval = nullptr;
  std::string why_absent = "The stored row lacks it, or has no number for it. Measure it again.";
  std::set<Trait> hidden_by = {};  ///< It has no value for a body with one of these.
  Worse worse = Worse::kMore;
  Held held = Held::kOnRequest;
  /// Benchmarks often have a counter of that name, which then wins.
  bool yields_to_own_counter = false;
  int first_method = 1;  ///< A baseline of an earlier method cannot have it.
  std::optional<Origin> only_of = std::nullopt;

  bool AppliesTo(Origin origin) const { return only_of.value_or(origin) == origin; }
  /// The value for the lines of one call; NaN where it is unknown.
  double OfLines(const std::vector<Work>& lines) const;
};

/// Every metric that kernelgate knows by name.
const std::vector<MetricDefinition>& MetricTable();

/// What a limit or rule names, perhaps with a selector: `kernel_time[*gemm*]`.
class Metric {
 public:
  using Kind = MetricDefinition::Kind;

  /// Any name is accepted, as a benchmark may set it. Throws Error for a bad selector.
  explicit Metric(std::string_view text);

  /// For a name among an observation's values, which need not be a well-formed metric.
  static Metric Named(const std::string& name);

  const std::string& text() const { return text_; }
  /// The text without its selector.
  std::string name() const;
  const std::optional<std::string>& selector() const { return selector_; }
  const MetricDefinition& definition() const { return *definition_; }
  Kind kind() const { return definition_->kind; }
  Unit unit() const;
  bool NeedsGpu() const { return kind() != Kind::kColumn && kind() != Kind::kOwnCounter; }
  /// Whether a demand on every row passes over this one: a CPU benchmark has no GPU metrics.
  bool Spares(const ObservationData& seen) const {
    return NeedsGpu() && seen.timer == Timer::kBenchmark &&
           !((definition_->yields_to_own_counter || seen.values.count("suite_time") > 0) &&
             seen.values.count(text_) > 0);
  }

  ValueOrReason Read(const ObservationData& seen) const;
  std::optional<Reading> TryRead(const ObservationData& seen) const;
  /// Throws an Error with the reason where there is no value.
  Estimate EstimateIn(const ObservationData& seen) const;
  double ValueIn(const ObservationData& seen) const { return EstimateIn(seen).value; }

 private:
  Metric() = default;

  const MetricDefinition* definition_ = nullptr;
  std::string text_;
  std::optional<std::string> selector_;
};

/// Sets the metrics that follow from other values, where they are missing.
void DeriveMetrics(ObservationData& seen);

/// The values that the benchmark set itself.
Values OwnCounters(const ObservationData& seen);
bool IsOwnCounter(const std::string& name, const ObservationData& seen);

/// The message for a name that is neither a metric nor one of the row's `counters`.
std::string ExplainUnknownMetric(std::string_view text, const Values& counters = {});

}  // namespace kernelgate::internal
