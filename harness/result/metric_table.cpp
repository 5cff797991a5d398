// The one place that says what each metric is. docs/limits.md describes them.

#include <algorithm>
#include <cmath>

#include "base/option_names.hpp"
#include "base/statistics.hpp"
#include "result/hardware_counters.hpp"
#include "result/metrics.hpp"
#include "result/selectors.hpp"

namespace kernelgate::internal {
namespace {

using Definition = MetricDefinition;
using Kind = Definition::Kind;
using Table = std::vector<Definition>;

// A time's interval as multiples of its value.
Interval Relative(const std::string& metric, const ObservationData& seen) {
  if (seen.intervals.empty() && (!seen.gpu || seen.gpu->kernel_intervals.empty())) return {1, 1};
  const std::optional<Reading> read =
      Metric(metric).NeedsGpu() ? Metric(metric).TryRead(seen) : std::nullopt;
  if (!read || read->value <= 0) return {0, HUGE_VAL};
  return {read->low / read->value, read->high / read->value};
}

Interval Scaled(double value, Interval factors) {
  return {value * factors.low, value * factors.high};
}

Interval Divided(Interval amount, Interval factors) {
  return {amount.low / factors.high, amount.high > 0 ? amount.high / factors.low : 0};
}

void AddCallTimes(Table& table) {
  const auto add = [&](const char* name, Seconds Sample::*time) {
    table.push_back({name, Unit::kSeconds, Kind::kTime,
                     [=](const Sample& call) { return (call.*time).count(); }});
  };
  add("gpu_time", &Sample::gpu_time);
  add("span_time", &Sample::span_time);
  add("host_time", &Sample::host_time);
  table.back().held = Definition::Held::kAlways;

  table.push_back({"range_time", Unit::kSeconds, Kind::kTime});
  table.back().selector = Definition::Selector::kRange;
}

void AddCallCounts(Table& table) {
  const auto add = [&](const char* name, Unit unit, std::uint64_t Sample::*total,
                       std::vector<HostCall> CallLog::*calls) {
    table.push_back({name, unit, Kind::kCount,
                     [=](const Sample& call) { return static_cast<double>(call.*total); }});
    table.back().counted_calls = calls;
  };
  add("sync_count", Unit::kNumber, &Sample::waits, &CallLog::waits);
  table.back().held = Definition::Held::kAlways;
  add("alloc_count", Unit::kNumber, &Sample::allocations, &CallLog::allocations);
  table.back().held = Definition::Held::kAlways;
  add("alloc_bytes", Unit::kBytes, &Sample::allocated_bytes, &CallLog::allocations);
  table.push_back({"default_stream_count", Unit::kNumber, Kind::kCount, nullptr,
                   [](const Work& work) { return static_cast<double>(work.on_default_stream); }});
  table.back().held = Definition::Held::kIfNew;
  add("module_load_count", Unit::kNumber, &Sample::module_loads, &CallLog::waits);
  table.back().first_method = 3;
}

void AddMemoryMetrics(Table& table) {
  for (const char* name : {"peak_bytes", "leaked_bytes"}) {
    table.push_back({name, Unit::kBytes, Kind::kCount});
    table.back().held = Definition::Held::kAlways;
    table.back().first_method = 4;
    table.back().is_of_memory = true;
  }
  table.push_back({"set_up_bytes", Unit::kBytes, Kind::kStatistic});
  table.back().why_absent = "No library kept memory that it allocated in this row.";
  table.push_back({"versus_peak_bytes", Unit::kBytes, Kind::kStatistic});
  table.back().why_absent = "It needs a second body whose memory is seen.";
  table.back().first_method = 4;
}

void AddEntries(Table& table) {
  for (Definition entry : {Definition{"first_entry_time", Unit::kSeconds, Kind::kTime},
                           {"entry_count", Unit::kNumber, Kind::kCount}}) {
    entry.only_of = Origin::kRange;
    entry.first_method = 3;
    entry.why_absent = "Only the row of an NVTX range has it. Use kernelgate run --ranges.";
    table.push_back(entry);
  }
  table.back().held = Definition::Held::kUnlessFaster;
}

// The time, count and bytes of one family of work, such as h2d_time, h2d_count and h2d_bytes.
void AddFamily(const std::string& family, bool (*belongs)(const WorkKey&), Table& table) {
  const bool of_kernels = family == "kernel";
  const auto add = [&](const char* suffix, Unit unit, Kind kind, double (*amount)(const Work&)) {
    table.push_back({family + suffix, unit, kind, nullptr,
                     [=](const Work& work) { return belongs(work.key) ? amount(work) : 0; }});
    if (of_kernels) table.back().selector = Definition::Selector::kKernels;
    table.back().hidden_by = {Trait::kDeviceLaunch};
    const bool is_known_of_any_copy = family == "memcpy" && unit != Unit::kBytes;
    if (family == "memset" && unit == Unit::kBytes)
      table.back().hidden_by.insert(Trait::kMemsetsAsKernels);
    if (!of_kernels && family != "memset" && !is_known_of_any_copy)
      table.back().hidden_by.insert(Trait::kCopiesAsKernels);
    // The directions already cover every copy that involves a device.
    if (kind == Kind::kCount && family != "memcpy")
      table.back().held = Definition::Held::kUnlessFaster;
    if (table.back().name == "pageable_count") table.back().held = Definition::Held::kAlways;
  };
  add("_time", Unit::kSeconds, Kind::kTime, [](const Work& work) { return work.time.count(); });
  add("_count", Unit::kNumber, Kind::kCount,
      [](const Work& work) { return static_cast<double>(work.count); });
  if (of_kernels) return;
  add("_bytes", Unit::kBytes, Kind::kCount,
      [](const Work& work) { return static_cast<double>(work.bytes); });
}

void AddFamilies(Table& table) {
  using Key = const WorkKey&;
  for (const auto& [family, belongs] : std::initializer_list<std::pair<const char*, bool (*)(Key)>>{
           {"kernel", [](Key key) { return key.kind == ActivityKind::kKernel; }},
           {"memcpy", [](Key key) { return key.kind == ActivityKind::kCopy; }},
           {"h2d", [](Key key) { return key.direction == Direction::kHostToDevice; }},
           {"d2h", [](Key key) { return key.direction == Direction::kDeviceToHost; }},
           {"d2d", [](Key key) { return key.direction == Direction::kDeviceToDevice; }},
           {"p2p", [](Key key) { return key.direction == Direction::kPeerToPeer; }},
           {"pageable", [](Key key) { return key.pageable; }},
           {"memset", [](Key key) { return key.kind == ActivityKind::kMemset; }}}) {
    AddFamily(family, belongs, table);
  }
}

void AddResources(Table& table) {
  const auto add = [&](const char* name, Unit unit, std::uint32_t Resources::*need) {
    table.push_back({name, unit, Kind::kCount, nullptr, [=](const Work& work) {
                       const std::uint32_t amount = work.resources.*need;
                       return amount != Resources::kUnknown ? amount : std::nan("");
                     }});
    table.back().is_resource = true;
    table.back().hidden_by = {Trait::kDeviceLaunch};
    table.back().selector = Definition::Selector::kKernels;
  };
  add("kernel_registers", Unit::kNumber, &Resources::registers);
  add("kernel_shared_bytes", Unit::kBytes, &Resources::shared_bytes);
  add("kernel_local_bytes", Unit::kBytes, &Resources::local_bytes);
  table.back().why_absent =
      "A kernel's local memory is unknown: it recurses or calls alloca, a namesake in a graph "
      "needs another amount, or its code was loaded before kernelgate started. Narrow the metric "
      "with a [glob], or call kernelgate::Initialize before the first CUDA call.";
}

void AddMachineCode(Table& table) {
  for (Definition entry : {Definition{"code_bytes", Unit::kBytes, Kind::kCount},
                           {"code_fp64", Unit::kNumber, Kind::kCount}}) {
    entry.only_of = Origin::kCode;
    entry.why_absent = "Only machine code has it. Set the limit in kernelgate code.";
    table.push_back(entry);
  }
}

std::optional<double> NoisePercent(const ObservationData& seen) {
  const auto times = seen.calls.find("gpu_time");
  if (times == seen.calls.end()) return std::nullopt;
  if (!IsSampled(seen.origin()) && times->second.size() < 2) return std::nullopt;
  return 100 * InterquartileRange(times->second) / Quantile(times->second, 0.5);
}

void AddStatistics(Table& table) {
  table.push_back({"samples", Unit::kNumber, Kind::kStatistic});
  for (Definition entry :
       {Definition{"noise_pct", Unit::kPercent, Kind::kStatistic, nullptr, nullptr, NoisePercent},
        {"trace_bias_pct", Unit::kPercent, Kind::kStatistic},
        {"sm_clock", Unit::kHertz, Kind::kStatistic}}) {
    entry.why_absent = "It needs repeated calls in one process. Use Measure.";
    if (entry.unit == Unit::kHertz) entry.worse = Definition::Worse::kLess;
    table.push_back(entry);
  }
}

std::optional<double> BandwidthPercent(const ObservationData& seen) {
  const auto rate = seen.values.find("bytes_per_second");
  const double peak = seen.gpu ? seen.gpu->device.peak_bytes_per_second : 0;
  if (rate == seen.values.end() || peak <= 0) return std::nullopt;
  return 100 * rate->second / peak;
}

void AddColumns(Table& table) {
  table.push_back({"real_time", Unit::kSeconds, Kind::kColumn});
  table.back().interval = [](const ObservationData& seen, double time) {
    return Scaled(time, Relative(seen.time_metric, seen));
  };
  table.push_back({"cpu_time", Unit::kSeconds, Kind::kColumn});
  table.back().interval = [](const ObservationData& seen, double time) {
    return Scaled(time, Relative("host_time", seen));
  };

  const auto add_rate = [&](const char* name, Unit unit, Kind kind, const std::string& why_absent) {
    table.push_back({name, unit, kind});
    table.back().interval = [](const ObservationData& seen, double rate) {
      return Divided({rate, rate}, Relative(seen.time_metric, seen));
    };
    table.back().why_absent = why_absent;
    table.back().worse = Definition::Worse::kLess;
  };
  const std::string give_bytes =
      "Give " + OptionName("Bytes") + ", or call state.SetBytesProcessed()";
  add_rate("items_per_second", Unit::kPerSecond, Kind::kColumn,
           "The items are not known. Call state.SetItemsProcessed() in the benchmark.");
  add_rate("bytes_per_second", Unit::kBytesPerSecond, Kind::kColumn,
           "The bytes are not known. " + give_bytes + " in the benchmark.");
  add_rate("flops_per_second", Unit::kFlopsPerSecond, Kind::kColumn,
           "The operations are not known. Give " + OptionName("Flops") + ".");
  table.back().first_method = 2;
  table.back().yields_to_own_counter = true;
  add_rate("bandwidth_pct", Unit::kPercent, Kind::kStatistic,
           "It needs the bytes, and the GPU's peak bandwidth. " + give_bytes +
               "; if the driver gives no peak, limit bytes_per_second instead.");
  table.back().derive = BandwidthPercent;
}

void AddTuning(Table& table) {
  const auto add = [&](const char* name, Unit unit, const std::string& why_absent) {
    table.push_back({name, unit, Kind::kStatistic});
    table.back().why_absent = why_absent;
    table.back().yields_to_own_counter = true;
    table.back().first_method = 2;
  };
  const std::string no_versus =
      "It needs a second body. Give " + OptionName("Versus") + " to Measure.";
  add("versus_time", Unit::kSeconds, no_versus);
  add("speedup", Unit::kNumber, no_versus);
  table.back().worse = Definition::Worse::kLess;
  table.back().interval = [](const ObservationData& seen, double ratio) {
    const std::string compared = seen.gpu ? seen.gpu->versus.value_or(Versus()).metric : "";
    return Divided(Scaled(ratio, Relative("versus_time", seen)),
                   Relative(compared.empty() ? seen.time_metric : compared, seen));
  };
  add("suite_time", Unit::kSeconds,
      "Only a benchmark under kernelgate::attach has a time of its own.");
  add("waves", Unit::kNumber,
      "No kernel ran, or the stored row does not tell what its GPU holds. Measure it again.");
  table.back().worse = Definition::Worse::kEither;
  table.back().selector = Definition::Selector::kKernels;
  table.back().derive = WavesOfRow;
  table.back().hidden_by = {Trait::kDeviceLaunch};
}

void AddHardware(Table& table) {
  for (const NamedCounter& named : NamedCounters()) {
    table.push_back({std::string(named.name), named.unit, Kind::kHardware});
    if (named.unit == Unit::kPercent) table.back().worse = Definition::Worse::kLess;
    table.back().selector = Definition::Selector::kKernels;
    if (named.group != NamedCounter::Group::kExplain) continue;
    table.back().yields_to_own_counter = true;
    table.back().first_method = 2;
  }
}

Table MakeTable() {
  Table table;
  for (const auto add :
       {AddCallTimes, AddCallCounts, AddMemoryMetrics, AddEntries, AddFamilies, AddResources,
        AddMachineCode, AddStatistics, AddColumns, AddTuning, AddHardware}) {
    add(table);
  }
  return table;
}

}  // namespace

const Table& MetricTable() {
  static const auto& table = *new Table(MakeTable());  // Leaked: it is still used during exit.
  return table;
}

double MetricDefinition::OfLines(const std::vector<Work>& lines) const {
  double result = 0;
  for (const Work& work : lines) {
    const double amount = of_work(work);
    if (std::isnan(amount)) return amount;
    result = is_resource ? std::max(result, amount) : result + amount;
  }
  return result;
}

}  // namespace kernelgate::internal
