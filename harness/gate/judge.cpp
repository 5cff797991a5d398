#include "gate/judge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "gate/offenders.hpp"
#include "kernelgate/error.hpp"
#include "result/hardware_counters.hpp"
#include "result/metrics.hpp"

namespace kernelgate::internal {
namespace {

Reading ReadCounter(const std::string& name, const Row& row) {
  if (const auto found = row.counters.find(name); found != row.counters.end()) {
    if (!std::isfinite(found->second)) {
      throw Error(
          fmt::format("The counter is {}. Check how the benchmark sets it.", found->second));
    }
    return {found->second, {}, 0};
  }
  if (name == "bandwidth_pct" && row.counters.count("bytes_per_second") > 0) {
    throw Error("The driver gives no peak bandwidth for this GPU. Limit bytes_per_second instead.");
  }
  if (name == "bandwidth_pct" || name == "bytes_per_second") {
    throw Error("The bytes are not known. Call state.SetBytesProcessed() in the benchmark.");
  }
  std::vector<std::string> names = {"real_time", "cpu_time", "bandwidth_pct"};
  for (const auto& counter : row.counters) names.push_back(counter.first);
  ThrowUnknownMetric(name, names);
}

Reading Read(const Limit& limit, const Row& row, const Measurement* measurement) {
  const std::string& name = limit.metric;
  if (measurement == nullptr) {
    if (name == "real_time") return {row.times->real.count(), {}, 0};
    if (name == "cpu_time") return {row.times->cpu.count(), {}, 0};
    if (NeedsGpu(limit) && row.counters.count(name) == 0) {
      throw Error(
          "This is a CPU benchmark, or one that another timer measured. Limit real_time, narrow "
          "the "
          "rule's match, or use kernelgate::OnGpu and Measure.");
    }
    return ReadCounter(name, row);
  }
  if (name == "real_time") return Metric::Parse(row.time_metric).Read(*measurement);
  if (name == "cpu_time") return Metric::Parse("host_time").Read(*measurement);
  if (const std::optional<Metric> metric = Metric::Find(name)) return metric->Read(*measurement);
  if (!row.times && !row.reason.empty())
    throw Error(row.reason);  // The benchmark's counters may be rates.

  Reading reading = ReadCounter(name, row);
  if (name == "bandwidth_pct" || name == "bytes_per_second" || name == "items_per_second") {
    // A time that is too long gives a rate that is too low.
    const Reading time = Metric::Parse(row.time_metric).Read(*measurement);
    reading.bias = -reading.value * time.bias / (time.value - time.bias);
  }
  return reading;
}

std::string Describe(const Limit& limit, double value) {
  const Unit unit = limit.bound.unit;
  int digits = 3;
  while (digits < 12 && value != limit.bound.value &&
         Format({value, unit}, digits) == Format(limit.bound, digits)) {
    ++digits;
  }
  std::string text = fmt::format("{} {}, limit {} {}", limit.metric, Format({value, unit}, digits),
                                 Symbol(limit.comparison), Format(limit.bound, 12));
  if (limit.bound.value > 0 && !Limit{"", "", Comparison::kEqual, limit.bound}.HoldsFor(value)) {
    const double change = 100 * (value / limit.bound.value - 1);
    text += fmt::format(" ({}{})", change > 0 ? "+" : "", Format({change, Unit::kPercent}, 2));
  }
  return text;
}

Check CheckReading(const Limit& limit, const Reading& reading, const Measurement* measurement) {
  const bool single_call = measurement != nullptr && measurement->summary.single_call;
  std::vector<double> broken;
  std::copy_if(reading.calls.begin(), reading.calls.end(), std::back_inserter(broken),
               [&](double value) { return !limit.HoldsFor(value); });
  if (!broken.empty()) {
    const double worst = *std::max_element(broken.begin(), broken.end(), [&](double a, double b) {
      return std::abs(a - limit.bound.value) < std::abs(b - limit.bound.value);
    });
    std::string message = Describe(limit, worst);
    if (broken.size() < reading.calls.size() && measurement->stored != nullptr) {
      message += " in some calls";
    } else if (broken.size() < reading.calls.size()) {
      message += fmt::format(" in {} of {} calls", broken.size(), reading.calls.size());
    }
    return {limit.text, Verdict::kFail, worst, message, {}};
  }

  Check check{limit.text, Verdict::kPass, reading.value, Describe(limit, reading.value), {}};
  const double unbiased = std::max(0.0, reading.value - reading.bias);
  if (limit.HoldsFor(reading.value) != limit.HoldsFor(unbiased)) {
    check.verdict = Verdict::kInvalid;
    check.message += fmt::format(
        ", but the tracer's bias could decide this: the true value may be {}. {}, or move the "
        "limit clear of that range.",
        Format({unbiased, limit.bound.unit}),
        single_call ? "Time the work with Measure, which checks for the bias"
                    : "Measure these kernels on one stream and outside a graph");
  } else if (!limit.HoldsFor(reading.value)) {
    check.verdict = Verdict::kFail;
  }
  return check;
}

void Apply(const Limit& limit, const Measurement* measurement, Row& row) {
  row.checks.push_back(CheckLimit(limit, row, measurement));
  row.verdict = std::max(row.verdict, row.checks.back().verdict);
}

void Invalidate(Row& row, std::string reason) {
  row.verdict = Verdict::kInvalid;
  row.reason = std::move(reason);
}

}  // namespace

std::vector<const Limit*> LimitsFor(const Row& row, const Gate& gate) {
  std::vector<const Limit*> limits;
  const auto add = [&](const std::vector<Limit>& more, bool for_every_row) {
    for (const Limit& limit : more) {
      if (row.timer == Timer::kCupti || !for_every_row || !NeedsGpu(limit))
        limits.push_back(&limit);
    }
  };
  add(gate.limits, true);
  for (const Rule& rule : gate.rules) {
    if (MatchesGlob(rule.match, row.name) && MatchesGlob(rule.gpu, row.gpu_name())) {
      add(rule.limits, rule.match == "*");
    }
  }
  return limits;
}

std::set<std::string> CountersFor(const Gate& gate, const std::string& name, std::string_view gpu) {
  std::set<std::string> counters;
  const auto add = [&](const std::string& metric) {
    if (IsHardwareCounter(metric)) counters.insert(metric);
  };
  for (const Limit& limit : gate.limits) add(limit.metric);
  for (const Rule& rule : gate.rules) {
    if (!(name.empty() || MatchesGlob(rule.match, name)) || !MatchesGlob(rule.gpu, gpu)) continue;
    for (const Limit& limit : rule.limits) add(limit.metric);
    for (const std::string& metric : rule.compare) add(metric);
  }
  return counters;
}

bool NeedsGpu(const Limit& limit) {
  return limit.metric == "bandwidth_pct" || Metric::Find(limit.metric).has_value();
}

bool Gates(const Gate& gate, const std::string& name) {
  return !gate.limits.empty() ||
         std::any_of(gate.rules.begin(), gate.rules.end(), [&](const Rule& rule) {
           return !rule.limits.empty() && MatchesGlob(rule.match, name);
         });
}

Seconds TimeColumn(const Measurement& measurement, const std::string& metric) {
  const double time = Metric::Parse(metric).Read(measurement).value;
  if (time <= 0) {
    throw Error(fmt::format(
        "{} is zero, so it cannot be the row's time. Choose another with Options::Time.", metric));
  }
  return Seconds(time);
}

Check CheckLimit(const Limit& limit, const Row& row, const Measurement* measurement) {
  try {
    Check check = CheckReading(limit, Read(limit, row, measurement), measurement);
    if (check.verdict == Verdict::kFail && measurement != nullptr) {
      check.evidence = ListOffenders(limit, *measurement);
    }
    return check;
  } catch (const Error& error) {
    const std::string cause = error.what();
    return {limit.text,
            Verdict::kInvalid,
            std::nullopt,
            cause == row.reason ? cause : fmt::format("Cannot judge '{}': {}", limit.text, cause),
            {}};
  }
}

Row JudgeGpuRow(Row row, const Measurement& measurement, const Options::Values& options,
                const Gate& gate) {
  row.times.reset();
  row.time_metric = options.time_metric;
  if (!measurement.HasCounts()) {
    row.verdict = measurement.outcome == Outcome::kSkipped ? Verdict::kSkipped : Verdict::kInvalid;
    row.reason = measurement.reason;
    if (measurement.summary.partial) row.gpu = measurement.summary;
    row.counters.clear();
    return row;
  }

  row.gpu = measurement.summary;
  try {
    row.times = {TimeColumn(measurement, row.time_metric), TimeColumn(measurement, "host_time")};
  } catch (const Error& error) {
    if (!measurement.summary.single_call) Invalidate(row, error.what());
    row.counters.clear();
  }
  const auto bytes = row.counters.find("bytes_per_second");
  if (bytes != row.counters.end() && row.gpu->device.peak_bytes_per_second > 0) {
    row.counters["bandwidth_pct"] = 100 * bytes->second / row.gpu->device.peak_bytes_per_second;
  }
  for (const auto& [name, value] : AllMetrics(measurement)) row.counters[name] = value;

  for (const Limit& limit : ParseLimits(options.limits)) Apply(limit, &measurement, row);
  for (const Limit* limit : LimitsFor(row, gate)) Apply(*limit, &measurement, row);
  return row;
}

Row JudgeCpuRow(Row row, const Gate& gate) {
  row.timer = Timer::kBenchmark;
  if (!row.times || !std::isfinite(row.times->real.count()) || row.times->real <= Seconds(0)) {
    row.times.reset();
    Invalidate(row,
               "The benchmark reported no time. Loop over `state` in it, or use "
               "kernelgate::OnGpu and Measure.");
    return row;
  }
  for (const Limit* limit : LimitsFor(row, gate)) Apply(*limit, nullptr, row);
  return row;
}

}  // namespace kernelgate::internal
