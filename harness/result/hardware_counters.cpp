#include "result/hardware_counters.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "kernelgate/error.hpp"

namespace kernelgate::internal {
namespace {

constexpr std::array<NamedCounter, 9> kNamed = {{
    {kInstructions, Unit::kNumber, "instructions executed, each counted once for a warp",
     "smsp__inst_executed.sum", "", ""},
    {"dram_bytes", Unit::kBytes, "bytes read from and written to device memory", "dram__bytes.sum",
     "", ""},
    // CUPTI's own hit rate takes its two halves from different passes, and can pass 100%.
    {"l2_hit_pct", Unit::kPercent, "share of L2 lookups that hit", "lts__t_sectors_lookup_hit.sum",
     "lts__t_sectors_lookup_miss.sum", ""},
    {"occupancy_pct", Unit::kPercent, "resident warps, as a share of the most that fit",
     "sm__warps_active.avg.pct_of_peak_sustained_active", "", "No kernel ran."},
    {"load_efficiency_pct", Unit::kPercent,
     "share of the bytes fetched that global loads asked for",
     "smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.pct", "",
     "No kernel has a plain load from global memory."},
    {"store_efficiency_pct", Unit::kPercent, "share of the bytes sent that global stores wrote",
     "smsp__sass_average_data_bytes_per_sector_mem_global_op_st.pct", "",
     "No kernel has a plain store to global memory."},
    {"compute_pct", Unit::kPercent, "the busiest unit of the SMs, as a share of its peak",
     "sm__throughput.avg.pct_of_peak_sustained_elapsed", "", "", NamedCounter::Group::kExplain},
    {"memory_pct", Unit::kPercent, "the busiest of L1, L2 and DRAM, as a share of its peak",
     "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed", "", "",
     NamedCounter::Group::kExplain},
    {"bank_conflicts", Unit::kNumber, "turns that accesses to shared memory lost to each other",
     "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum", "", "", NamedCounter::Group::kExplain},
}};

const NamedCounter* FindNamed(std::string_view name) {
  const auto* const found = std::find_if(
      kNamed.begin(), kNamed.end(), [&](const NamedCounter& named) { return named.name == name; });
  return found != kNamed.end() ? found : nullptr;
}

[[noreturn]] void ThrowUnknownCounter(const std::string& name) {
  std::vector<std::string> known = {"all", "none"};
  for (const NamedCounter& named : kNamed) known.emplace_back(named.name);
  throw Error(fmt::format(
      "There is no hardware counter '{}'.{} `kernelgate counters` lists them.", name,
      Has(name, "__") ? " One of CUPTI's needs a suffix, such as .sum." : DidYouMean(name, known)));
}

}  // namespace

const std::array<NamedCounter, 9>& NamedCounters() { return kNamed; }

std::set<std::string> CountersIn(NamedCounter::Group group) {
  std::set<std::string> names;
  for (const NamedCounter& named : kNamed) {
    if (named.group == group) names.emplace(named.name);
  }
  return names;
}

bool IsRawCounter(std::string_view name) {
  return name.find('.', name.find("__")) != std::string_view::npos;
}

bool IsHardwareCounter(std::string_view name) {
  return IsRawCounter(name) || FindNamed(name) != nullptr;
}

Unit UnitOfCounter(std::string_view name) {
  if (const NamedCounter* const named = FindNamed(name)) return named->unit;
  if (Has(name, ".pct")) return Unit::kPercent;
  if (Has(name, ".per_cycle") || Has(name, ".ratio")) return Unit::kNumber;
  const bool of_bytes = Has(name, "_bytes");
  if (Has(name, "_cycles_") && Has(name, ".per_second")) return Unit::kHertz;
  if (Has(name, ".per_second")) return of_bytes ? Unit::kBytesPerSecond : Unit::kPerSecond;
  if (StartsWith(name, "gpu__time_")) return Unit::kSeconds;
  return of_bytes ? Unit::kBytes : Unit::kNumber;
}

bool DependsOnDuration(std::string_view name) {
  if (const NamedCounter* const named = FindNamed(name)) name = named->metric;
  return IsRawCounter(name) &&
         (Has(name, ".per_second") || Has(name, "_elapsed") || StartsWith(name, "gpu__"));
}

bool AddsUp(std::string_view counter) {
  return UnitOfCounter(counter) != Unit::kPercent && !Has(counter, ".per_") &&
         !Has(counter, ".peak_") && !Has(counter, ".ratio");
}

double OverKernels(const std::string& metric, const std::vector<Values>& kernels) {
  const bool is_rate = !AddsUp(metric);
  double sum = 0;
  double duration = 0;
  for (const Values& kernel : kernels) {
    sum += kernel.at(metric) * (is_rate ? kernel.at(kDuration) : 1);
    duration += kernel.at(kDuration);
  }
  return is_rate ? sum / duration : sum;
}

std::set<std::string> ExpandCounters(const std::vector<std::string>& names) {
  std::set<std::string> counters;
  for (const std::string& written : names) {
    const std::string name(Trim(written));
    if (name == "all") {
      counters.merge(CountersIn(NamedCounter::Group::kAll));
    } else if (IsHardwareCounter(name)) {
      counters.insert(name);
    } else if (name != "none") {
      ThrowUnknownCounter(name);
    }
  }
  return counters;
}

std::vector<std::string> MetricsBehind(const std::string& counter) {
  const NamedCounter* const named = FindNamed(counter);
  std::vector<std::string> metrics = {named != nullptr ? std::string(named->metric) : counter};
  if (named != nullptr && !named->rest.empty()) metrics.emplace_back(named->rest);
  return metrics;
}

double CounterValue(const std::string& counter, const Values& metrics) {
  const std::vector<std::string> behind = MetricsBehind(counter);
  double value = metrics.at(behind.front());
  if (behind.size() > 1) value = 100 * value / (value + metrics.at(behind.back()));
  if (!std::isfinite(value)) {
    throw Error("The GPU gave no number, as it does under MIG. Use a whole GPU.");
  }
  const NamedCounter* const named = FindNamed(counter);
  if (value == 0 && named != nullptr && !named->none.empty()) throw Error(std::string(named->none));
  return UnitOfCounter(counter) == Unit::kSeconds ? value / 1e9 : value;
}

std::string DescribeHardwareCounters(const Values& counters) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : counters) {
    if (IsHardwareCounter(name)) parts.push_back(name + " " + Format({value, UnitOfCounter(name)}));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string ChipMetric::UsualName() const {
  for (const char* usual : {".sum", ".avg.pct_of_peak_sustained_elapsed", ".pct"}) {
    if (std::count(suffixes.begin(), suffixes.end(), usual) > 0) return name + usual;
  }
  return suffixes.empty() ? name : name + suffixes.front();
}

const ChipMetric* Chip::Find(std::string_view text) const {
  const std::string_view base = text.substr(0, text.find('.', text.find("__")));
  const auto found = std::find_if(metrics.begin(), metrics.end(),
                                  [&](const ChipMetric& metric) { return metric.name == base; });
  return found != metrics.end() ? &*found : nullptr;
}

std::optional<std::string> Chip::WhyNotOffered(const std::string& text) const {
  std::vector<std::string> names;
  if (const ChipMetric* const metric = Find(text)) {
    for (const std::string& suffix : metric->suffixes) names.push_back(metric->name + suffix);
    if (std::count(names.begin(), names.end(), text) > 0) return std::nullopt;
  } else {
    const std::string suffix = text.substr(std::min(text.find('.', text.find("__")), text.size()));
    for (const ChipMetric& other : metrics) {
      const bool fits = std::count(other.suffixes.begin(), other.suffixes.end(), suffix) > 0;
      names.push_back(fits ? other.name + suffix : other.UsualName());
    }
  }
  return fmt::format("The chip {} has no metric '{}'.{} `kernelgate counters` lists them.", name,
                     text, DidYouMean(text, names));
}

}  // namespace kernelgate::internal
