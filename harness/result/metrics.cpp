#include "result/metrics.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "result/hardware_counters.hpp"
#include "result/selectors.hpp"

namespace kernelgate::internal {
namespace {

const MetricDefinition& DefinitionOf(std::string_view name) {
  static const auto& own = *new MetricDefinition{"", Unit::kNumber, Metric::Kind::kOwnCounter};
  // One definition serves CUPTI's thousands of counters. Nothing tells which way they are worse.
  static const auto& raw = *[] {
    auto* const definition = new MetricDefinition{"", Unit::kNumber, Metric::Kind::kHardware};
    definition->worse = MetricDefinition::Worse::kEither;
    definition->selector = MetricDefinition::Selector::kKernels;
    return definition;
  }();
  for (const MetricDefinition& known : MetricTable()) {
    if (known.name == name) return known;
  }
  return IsRawCounter(name) ? raw : own;
}

std::optional<double> Lookup(const std::string& name, const ObservationData& seen) {
  if (seen.times && name == "real_time") return seen.times->real.count();
  if (seen.times && name == "cpu_time") return seen.times->cpu.count();
  const auto found = seen.values.find(name);
  return found != seen.values.end() ? std::optional(found->second) : std::nullopt;
}

bool IsPossible(const Metric& metric, double value) {
  if (!std::isfinite(value)) return false;
  if (metric.kind() == Metric::Kind::kOwnCounter) return true;
  // The time of a family of work may be zero, but not that of a whole call.
  const bool is_call_time =
      metric.unit() == Unit::kSeconds && (metric.definition().of_call || !metric.NeedsGpu());
  return is_call_time ? value > 0 : value >= 0;
}

std::string WhyAbsent(const Metric& metric, const ObservationData& seen) {
  const Metric::Kind kind = metric.kind();
  if (const auto known = seen.absent.find(metric.text()); known != seen.absent.end())
    return known->second;
  if (!seen.times && seen.values.empty()) return seen.why_untimed;
  if (seen.origin() == Origin::kCode && kind != Metric::Kind::kOwnCounter) return seen.why_untimed;
  if (metric.NeedsGpu() && seen.timer != Timer::kCupti) {
    return "This is a CPU benchmark, or one that another timer measured. Limit real_time, narrow "
           "the rule's match, or use kernelgate::OnGpu and Measure.";
  }
  if (kind == Metric::Kind::kHardware) {
    if (!IsSampled(seen.origin()))
      return "A hardware counter needs further calls of the body. Use Measure.";
    return fmt::format(
        "The counter was not read. Ask for it when measuring, with {} or --gpu_counters={}.",
        OptionName("Counters"), metric.name());
  }
  // A benchmark's own counters may be rates, so they go with its time.
  if (kind != Metric::Kind::kCount && !seen.why_untimed.empty()) return seen.why_untimed;
  return kind == Metric::Kind::kOwnCounter ? ExplainUnknownMetric(metric.text(), seen.values)
                                           : metric.definition().why_absent;
}

ValueOrReason ReadKept(const Metric& metric, double value, const ObservationData& seen) {
  if (!IsPossible(metric, value)) {
    return Absent{fmt::format("Its value is {}. Check how it was set.",
                              std::isfinite(value) ? fmt::to_string(value) : "nan or infinite")};
  }
  Reading reading(value);
  if (const auto calls = seen.calls.find(metric.text()); calls != seen.calls.end())
    reading.calls = calls->second;
  if (const auto least = seen.least.find(metric.text()); least != seen.least.end())
    reading.least = least->second;
  return reading;
}

}  // namespace

Metric::Metric(std::string_view text)
    : definition_(&DefinitionOf(Trim(text.substr(0, text.find('['))))), text_(Trim(text)) {
  using Selector = MetricDefinition::Selector;
  const std::size_t bracket = text_.find('[');
  if (kind() == Kind::kOwnCounter) return;
  if (bracket == std::string::npos) {
    if (definition_->selector != Selector::kRange) return;
    throw Error("range_time needs the name of an NVTX range. Write range_time[name].");
  }
  if (definition_->selector == Selector::kNone) {
    throw Error(name() +
                " takes no [selector]. Only range_time, waves, hardware counters and the kernel_ "
                "metrics do.");
  }
  const std::string inside = text_.substr(bracket + 1, text_.size() - bracket - 2);
  selector_ = definition_->selector == Selector::kKernels ? Unquoted(inside) : inside;
  if (text_.back() != ']' || selector_->empty()) {
    throw Error(fmt::format("'{}' has a malformed selector. Write {}[name].", text_, name()));
  }
}

Metric Metric::Named(const std::string& name) {
  Metric metric;
  metric.definition_ = &DefinitionOf(name);
  metric.text_ = name;
  return metric;
}

std::string Metric::name() const {
  return std::string(Trim(std::string_view(text_).substr(0, text_.find('['))));
}

Unit Metric::unit() const {
  return kind() == Kind::kHardware ? UnitOfCounter(name()) : definition_->unit;
}

ValueOrReason Metric::Read(const ObservationData& seen) const {
  const std::optional<double> kept = Lookup(text_, seen);
  ValueOrReason result = kept ? ReadKept(*this, *kept, seen)
                         : selector_ && seen.origin() != Origin::kCode
                             ? ReadSelected(*this, *selector_, seen)
                             : Absent{WhyAbsent(*this, seen)};
  auto* const reading = std::get_if<Reading>(&result);
  if (reading == nullptr || seen.shadowed.count(text_) > 0) return result;
  Interval interval = {reading->low, reading->high};
  const auto stored = seen.intervals.find(selector_ ? name() + "[" + *selector_ + "]" : text_);
  if (stored != seen.intervals.end()) interval = stored->second;
  if (definition_->interval) interval = definition_->interval(seen, reading->value);
  reading->low = std::min(interval.low, reading->value);
  reading->high = std::max(interval.high, reading->value);
  return result;
}

std::optional<Reading> Metric::TryRead(const ObservationData& seen) const {
  // Wording a reason is most of the cost of a value that is not there.
  if (!selector_ && !Lookup(text_, seen)) return std::nullopt;
  ValueOrReason result = Read(seen);
  auto* const reading = std::get_if<Reading>(&result);
  return reading != nullptr ? std::optional(std::move(*reading)) : std::nullopt;
}

Estimate Metric::EstimateIn(const ObservationData& seen) const {
  const ValueOrReason result = Read(seen);
  if (const auto* const absent = std::get_if<Absent>(&result)) throw Error(absent->reason);
  return static_cast<const Estimate&>(std::get<Reading>(result));
}

void DeriveMetrics(ObservationData& seen) {
  for (const MetricDefinition& metric : MetricTable()) {
    const std::optional<double> value = metric.derive ? metric.derive(seen) : std::nullopt;
    if (value && seen.shadowed.count(metric.name) == 0) seen.values[metric.name] = *value;
  }
}

bool IsOwnCounter(const std::string& name, const ObservationData& seen) {
  const std::string base = name.substr(0, name.find('['));
  const MetricDefinition& metric = DefinitionOf(base);
  // Only a baseline keeps a metric of ours with its [selector].
  const bool is_odd =
      base != name && seen.values.count(name) > 0 &&
      (metric.selector == MetricDefinition::Selector::kNone || !seen.calls_are_processes);
  return metric.kind == Metric::Kind::kOwnCounter || is_odd || seen.shadowed.count(name) > 0 ||
         (metric.yields_to_own_counter && seen.timer != Timer::kCupti && name != "suite_time");
}

Values OwnCounters(const ObservationData& seen) {
  Values own;
  for (const auto& [name, value] : seen.values) {
    if (IsOwnCounter(name, seen) || name == "items_per_second") own.emplace(name, value);
  }
  return own;
}

std::string ExplainUnknownMetric(std::string_view text, const Values& counters) {
  std::vector<std::string> names;
  for (const auto& counter : counters) names.push_back(counter.first);
  for (const MetricDefinition& metric : MetricTable()) names.push_back(metric.name);
  const std::string_view name = text.substr(0, text.find('['));
  const std::string hint =
      Has(name, "__") ? " One of CUPTI's needs a suffix, such as .sum." : DidYouMean(name, names);
  return fmt::format("There is no metric or counter '{}'.{}", name,
                     hint.empty() ? " The manual's page on limits lists the metrics." : hint);
}

}  // namespace kernelgate::internal
