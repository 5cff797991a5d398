#include "session/planning.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/option_names.hpp"
#include "result/metrics.hpp"

namespace kernelgate::internal {
namespace {

// The text has {} in the place of the option.
[[noreturn]] void Refuse(std::string_view option, const std::string& text) {
  const std::size_t at = text.find("{}");
  throw Error(text.substr(0, at) + OptionName(option) + text.substr(at + 2));
}

void ValidateTuning(const Options::Values& options, Origin origin) {
  for (const std::function<bool()>& check : options.output_checks) {
    if (!check) Refuse("Verify", "{} has an empty function. Pass one that checks the output.");
  }
  for (const auto& [name, amount] :
       {std::pair("Flops", options.flops), std::pair("Bytes", options.bytes)}) {
    if (amount && !(std::isfinite(*amount) && *amount > 0)) {
      Refuse(name,
             "{} needs a finite amount above 0, not " + fmt::to_string(*amount) +
                 ". Write it with a double, as in 2.0 * n * n * n, so that it cannot overflow.");
    }
  }
  if (options.rivals.empty()) return;
  if (options.rivals.size() > 1)
    Refuse("Versus",
           "{} is given twice, but a row has one speedup. Give each rival a row of its own.");
  if (!options.rivals.front().body)
    Refuse("Versus", "{} has an empty function. Pass one that launches the other work.");
  if (origin != Origin::kMeasure)
    Refuse("Versus", "{} needs many calls of both bodies. Use Measure in place of Trace.");
}

void ValidateTime(const std::string& text) {
  const Metric metric(text);
  if (metric.kind() == Metric::Kind::kOwnCounter) throw Error(ExplainUnknownMetric(text));
  if (metric.text() == "versus_time")
    Refuse("Time", "{} cannot be versus_time, which is not the body's. Swap the two bodies.");
  if (metric.unit() != Unit::kSeconds)
    Refuse("Time", "{} was given " + text + ", which is no time. Choose one such as span_time.");
}

std::vector<Metric> GatedMetrics(const Options::Values& options, const Settings& settings,
                                 const std::string& name, const GpuInfo& gpu) {
  std::vector<Metric> metrics;
  const Gate own{ParseLimits(options.limits)};
  for (const Gate* gate : {&own, &settings.gate, &settings.unjudged}) {
    for (const Metric& metric : gate->MetricsFor(name, gpu.name)) metrics.push_back(metric);
  }
  return metrics;
}

}  // namespace

void Validate(const Body& body, const Options::Values& options, Origin origin) {
  if (!body) throw Error("The body is an empty function. Pass one that launches the work.");
  ParseLimits(options.limits);
  if (!ExpandCounters(options.counters).empty() && origin != Origin::kMeasure)
    Refuse("Counters", "{} needs further calls of the body. Use Measure in place of Trace.");
  if (!options.time_metric.empty()) ValidateTime(options.time_metric);
  ValidateTuning(options, origin);
  if (options.samples.value_or(1) < 1) Refuse("Samples", "{} needs 1 or more.");
  if (options.precision && !(*options.precision > 0 && *options.precision <= 100)) {
    Refuse("Precision", "{} needs a percentage above 0 and up to 100, not " +
                            fmt::to_string(*options.precision) + ". Pass 2 for 2%.");
  }
  for (const auto& [name, time] :
       {std::pair("WarmUp", options.warm_up), std::pair("MaxTime", options.max_time)}) {
    if (time && !(std::isfinite(time->count()) && time->count() >= 0))
      Refuse(name, "{} needs a finite duration that is not negative.");
  }
}

Plan MakePlan(const Options::Values& options, const Settings& settings) {
  Plan plan;
  plan.cache = settings.cache.value_or(options.hot_cache ? CacheMode::kHot : CacheMode::kCold);
  if (const std::optional<double> percent =
          settings.precision ? settings.precision : options.precision)
    plan.precision = *percent / 100;
  plan.warm_up = settings.warm_up.value_or(
      options.warm_up.value_or(plan.warm_up * std::min(1.0, plan.fineness())));
  plan.looks_for_rare_calls = !options.output_checks.empty();
  plan.max_time = settings.max_time ? settings.max_time : options.max_time;
  plan.samples = settings.samples ? settings.samples : options.samples;
  plan.reset = options.reset;
  plan.output_checks = options.output_checks;
  if (!options.rivals.empty()) plan.rival = options.rivals.front();
  return plan;
}

std::set<std::string> WantedCounters(const Options::Values& options, const Settings& settings,
                                     const std::string& name, const GpuInfo& gpu) {
  std::set<std::string> counters = settings.counters.value_or(ExpandCounters(options.counters));
  for (const Metric& metric : GatedMetrics(options, settings, name, gpu)) {
    if (metric.kind() == Metric::Kind::kHardware) counters.insert(metric.name());
  }
  return counters;
}

void AdaptToGate(const Options::Values& options, const Settings& settings, const std::string& name,
                 const std::vector<GpuInfo>& gpus, Plan& plan) {
  plan.is_one_of_several = settings.is_compared && !settings.precision && !options.precision;
  // A rule may be for one model of GPU.
  for (const GpuInfo& gpu : gpus) {
    for (const Metric& metric : GatedMetrics(options, settings, name, gpu)) {
      plan.looks_for_rare_calls =
          plan.looks_for_rare_calls || metric.kind() == Metric::Kind::kCount;
      plan.is_one_of_several = false;  // A limit must hold in each run by itself.
    }
  }
}

}  // namespace kernelgate::internal
