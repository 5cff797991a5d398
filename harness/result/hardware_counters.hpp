#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.hpp"
#include "kernelgate/detail/session.hpp"

namespace kernelgate::internal {

/// The one counter that repeats exactly, and so is held against baselines unasked.
inline constexpr const char* kInstructions = "instructions";

/// A hardware counter that has the same name on every chip.
struct NamedCounter {
  /// What reads it without naming it.
  enum class Group : std::uint8_t { kAll, kExplain };

  std::string_view name;
  Unit unit;
  std::string_view meaning;
  std::string_view metric;  ///< CUPTI's.
  std::string_view rest;    ///< If given, the counter is the metric's share of the two.
  std::string_view none;    ///< If given, a zero is no value, for this reason.
  Group group = Group::kAll;
};

const std::array<NamedCounter, 9>& NamedCounters();
std::set<std::string> CountersIn(NamedCounter::Group group);

/// Whether it is a named counter, or has the shape of one of CUPTI's: `unit__name.suffix`.
bool IsHardwareCounter(std::string_view name);
bool IsRawCounter(std::string_view name);

Unit UnitOfCounter(std::string_view name);

inline constexpr const char* kDuration = "gpu__time_duration.sum";

/// Whether idle time around a kernel would change it, as it does rates and `_elapsed` metrics.
bool DependsOnDuration(std::string_view name);

/// Whether the values of several kernels add up to that of all. Rates and shares do not.
bool AddsUp(std::string_view counter);

/// Adds up one of CUPTI's metrics; a rate is weighted by kDuration, which each kernel must have
/// too.
double OverKernels(const std::string& metric, const std::vector<Values>& kernels);

/// Checks the names, and replaces "all" by the counters of that group and "none" by nothing. Throws
/// Error.
std::set<std::string> ExpandCounters(const std::vector<std::string>& names);

/// The metrics of CUPTI that a counter is drawn from.
std::vector<std::string> MetricsBehind(const std::string& counter);

/// Throws Error where the metrics give it no value.
double CounterValue(const std::string& counter, const Values& metrics);

/// "instructions 655360, dram_bytes 8 MiB" for those of a row's counters that are the hardware's.
std::string DescribeHardwareCounters(const Values& counters);

/// What a chip offers. A whole name is this one's followed by a suffix such as ".sum".
struct ChipMetric {
  std::string name;
  std::string description;
  std::vector<std::string> suffixes;

  /// The whole name that is most often wanted.
  std::string UsualName() const;
};

struct Chip {
  std::string name;
  std::vector<ChipMetric> metrics;

  /// The metric of which it is the name, with or without a suffix; null if there is none.
  const ChipMetric* Find(std::string_view text) const;

  /// Why it is no whole name of a metric, with the nearest that is.
  std::optional<std::string> WhyNotOffered(const std::string& text) const;
};

}  // namespace kernelgate::internal
