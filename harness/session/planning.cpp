#include "session/planning.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "result/metrics.hpp"

namespace kernelgate::internal {
namespace {

void ValidateTuning(const Options::Values& options, Sampling sampling) {
  for (const std::function<bool()>& check : options.output_checks) {
    if (!check)
      throw Error("Options::Verify has an empty function. Pass one that checks the output.");
  }
  for (const std::optional<double>& amount : {options.flops, options.bytes}) {
    if (amount && !(std::isfinite(*amount) && *amount > 0)) {
      throw Error(
          fmt::format("Options::Flops and Options::Bytes need a finite amount above 0, not {}. "
                      "Write it with a double, "
                      "as in 2.0 * n * n * n, so that it cannot overflow.",
                      *amount));
    }
  }
  if (options.rivals.empty()) return;
  if (options.rivals.size() > 1) {
    throw Error(
        "Options::Versus is given twice, but a row has one speedup. Give each rival a row of its "
        "own.");
  }
  if (!options.rivals.front().body)
    throw Error("Options::Versus has an empty function. Pass one that launches the other work.");
  if (sampling == Sampling::kOnce)
    throw Error("Options::Versus needs many calls of both bodies. Use Measure in place of Trace.");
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

void Validate(const Body& body, const Options::Values& options, Sampling sampling) {
  if (!body) throw Error("The body is an empty function. Pass one that launches the work.");
  ParseLimits(options.limits);
  if (!ExpandCounters(options.counters).empty() && sampling == Sampling::kOnce) {
    throw Error(
        "Options::Counters needs further calls of the body. Use Measure in place of Trace.");
  }
  const Metric time_metric(options.time_metric);
  if (time_metric.kind() == Metric::Kind::kOwnCounter)
    throw Error(ExplainUnknownMetric(options.time_metric));
  if (time_metric.text() == "versus_time")
    throw Error(
        "Options::Time cannot be versus_time, which is not the body's. Swap the two bodies.");
  if (time_metric.unit() != Unit::kSeconds) {
    throw Error(
        fmt::format("Options::Time was given {}, which is no time. Choose one such as "
                    "span_time.",
                    options.time_metric));
  }
  ValidateTuning(options, sampling);
  if (options.samples.value_or(1) < 1) throw Error("Options::Samples needs 1 or more.");
  if (options.precision && !(*options.precision > 0 && *options.precision <= 100)) {
    throw Error(fmt::format(
        "Options::Precision needs a percentage above 0 and up to 100, not {}. Pass 2 for 2%.",
        *options.precision));
  }
  for (const std::optional<Seconds>& time : {options.warm_up, options.max_time}) {
    if (time && !(std::isfinite(time->count()) && time->count() >= 0)) {
      throw Error(
          "Options::WarmUp and Options::MaxTime need a finite duration that is not negative.");
    }
  }
}

Plan MakePlan(const Options::Values& options, const Settings& settings) {
  Plan plan;
  plan.cache = settings.cache.value_or(options.hot_cache ? CacheMode::kHot : CacheMode::kCold);
  plan.precision = Precision(
      settings.precision.value_or(options.precision.value_or(Precision::kDefaultPercent)));
  plan.warm_up =
      settings.warm_up.value_or(options.warm_up.value_or(plan.precision.Relaxed(plan.warm_up)));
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

bool HasCountLimit(const Options::Values& options, const Settings& settings,
                   const std::string& name, const GpuInfo& gpu) {
  const std::vector<Metric> metrics = GatedMetrics(options, settings, name, gpu);
  return std::any_of(metrics.begin(), metrics.end(),
                     [](const Metric& metric) { return metric.kind() == Metric::Kind::kCount; });
}

}  // namespace kernelgate::internal
