#include "gate/judge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.hpp"
#include "gate/allowance.hpp"
#include "result/peaks.hpp"
#include "result/selectors.hpp"

namespace kernelgate::internal {
namespace {

// "gpu_time 5.08 us, limit <= 4 us (+27%)".
Check Describe(const Limit& limit, double value, Verdict verdict) {
  const Quantity found = {value, limit.bound.unit};
  Check check(limit.text, verdict,
              fmt::format("{} {}, limit {} {}{}", limit.metric.text(),
                          Format(found, DigitsToTellApart(found, limit.bound.value)),
                          Symbol(limit.comparison), Format(limit.bound, 12),
                          limit.IsBound(value) ? "" : PercentFrom(limit.bound.value, value)));
  check.value = value;
  return check;
}

// Whether the limit holds for some values of the interval and not for others.
bool Splits(const Limit& limit, Interval interval) {
  if (limit.IsBound(interval.low) && limit.IsBound(interval.high)) return false;
  return limit.HoldsFor(interval.low) != limit.HoldsFor(interval.high) ||
         (interval.low < limit.bound.value && limit.bound.value < interval.high &&
          !limit.IsBound(interval.low) && !limit.IsBound(interval.high));
}

// A limit on a count must hold in every call.
Check CheckCount(const Limit& limit, const Reading& count, bool calls_are_known) {
  std::vector<double> broken;
  for (const double value : calls_are_known ? count.calls : std::vector{count.least, count.value}) {
    if (!limit.HoldsFor(value)) broken.push_back(value);
  }
  if (broken.empty() && !calls_are_known && Splits(limit, {count.least, count.value})) {
    Check check = Describe(limit, count.value, Verdict::kInvalid);
    check.message += ", but the stored row does not tell every call. Set the limit when measuring.";
    return check;
  }
  if (broken.empty()) return Describe(limit, count.value, Verdict::kPass);

  const double worst = *std::max_element(broken.begin(), broken.end(), [&](double a, double b) {
    return std::abs(a - limit.bound.value) < std::abs(b - limit.bound.value);
  });
  Check check = Describe(limit, worst, Verdict::kFail);
  if (calls_are_known && broken.size() < count.calls.size()) {
    check.message += fmt::format(" in {} of {} calls", broken.size(), count.calls.size());
  } else if (!calls_are_known && broken.size() == 1) {
    check.message += " in some calls";
  }
  return check;
}

Check CheckLevel(const Limit& limit, const Reading& reading, Origin origin) {
  if (!Splits(limit, {reading.low, reading.high})) {
    return Describe(limit, reading.value,
                    limit.HoldsFor(reading.value) ? Verdict::kPass : Verdict::kFail);
  }
  const auto end = [&](double value) {
    const Quantity quantity = {value, limit.bound.unit};
    return Format(quantity, DigitsToTellApart(quantity, limit.bound.value));
  };
  Check check = Describe(limit, reading.value, Verdict::kInvalid);
  check.message += fmt::format(
      ", but the true value lies anywhere from {} to {}. Move the limit clear of that range{}.",
      end(reading.low), end(reading.high),
      origin != Origin::kMeasure ? ", or time the work with Measure"
      : IncludesTheHost(limit.metric.text()) || limit.metric.text() == "cpu_time"
          ? ", or limit gpu_time"
          : "");
  return check;
}

// Why a limit may hold only because it does not say what its author meant.
std::optional<std::string> FindSlip(const Limit& limit, const ObservationData& seen) {
  const auto [value, unit] = limit.bound;
  const bool is_floor =
      limit.comparison == Comparison::kAtLeast || limit.comparison == Comparison::kGreater;
  const bool is_rate = unit == Unit::kBytesPerSecond || unit == Unit::kFlopsPerSecond;
  const bool is_tiny =
      (unit == Unit::kPercent && value > 0 && value < 1) || (is_rate && value > 1 && value < 1e4);
  if (is_floor && is_tiny && !limit.has_unit) {
    return fmt::format("Without a unit it means {}, which is next to nothing. Write the unit.",
                       Format(limit.bound));
  }
  return FindPartialMatch(limit.metric, seen);
}

Check CheckResult(const Limit& limit, const ValueOrReason& result, const ObservationData& seen) {
  if (const auto* const absent = std::get_if<Absent>(&result)) {
    return {limit.text, Verdict::kInvalid,
            fmt::format("Cannot judge '{}': {}", limit.text, absent->reason)};
  }
  const auto& reading = std::get<Reading>(result);
  // The calls must bear out the extremes: a baseline keeps only the largest of each process.
  const auto [least, most] = std::minmax_element(reading.calls.begin(), reading.calls.end());
  const bool calls_are_known =
      !reading.calls.empty() && *least == reading.least && *most == reading.value;
  Check check = limit.metric.kind() == Metric::Kind::kCount
                    ? CheckCount(limit, reading, calls_are_known)
                    : CheckLevel(limit, reading, seen.origin());
  if (check.verdict == Verdict::kFail && seen.gpu &&
      seen.gpu->allocations.count(limit.metric.text()) > 0)
    check.evidence = seen.gpu->allocations.at(limit.metric.text());
  if (const std::optional<std::string> slip = FindSlip(limit, seen)) {
    check.verdict = Verdict::kInvalid;
    check.message += ". " + *slip;
  } else if (const std::optional<Message> over = FindRateOverPeak(limit.metric.text(), seen);
             over && over->severity == Message::Severity::kUnsure) {
    check.verdict = std::max(check.verdict, Verdict::kUnsure);
    check.message += ". " + over->text;
  }
  return check;
}

}  // namespace

std::vector<const Limit*> Gate::LimitsFor(const ObservationData& seen,
                                          const std::string& label) const {
  std::vector<const Limit*> found;
  const auto add = [&](const std::vector<Limit>& more, bool for_every_row) {
    for (const Limit& limit : more) {
      if (!for_every_row || !limit.metric.Spares(seen)) found.push_back(&limit);
    }
  };
  add(limits, true);
  for (const Rule* rule : rules.For(seen.name, seen.gpu_name(), label))
    add(rule->limits, rule->match == "*");
  return found;
}

bool Gate::Limits(const std::string& name) const {
  const std::vector<const Rule*> named = rules.Naming(name);
  return !limits.empty() || std::any_of(named.begin(), named.end(),
                                        [](const Rule* rule) { return !rule->limits.empty(); });
}

std::vector<Metric> Gate::MetricsFor(const std::string& name, std::string_view gpu) const {
  std::vector<Metric> metrics;
  const auto add_limits = [&](const std::vector<Limit>& some) {
    for (const Limit& limit : some) metrics.push_back(limit.metric);
  };
  const auto add_rule = [&](const Rule& rule) {
    if (!MatchesGlob(rule.gpu, gpu)) return;
    add_limits(rule.limits);
    metrics.insert(metrics.end(), rule.compare.begin(), rule.compare.end());
  };
  add_limits(limits);
  if (name.empty()) std::for_each(rules.all().begin(), rules.all().end(), add_rule);
  for (const Rule* rule : rules.Naming(name)) add_rule(*rule);
  return metrics;
}

Check CheckLimit(const Limit& limit, const ObservationData& seen) {
  return CheckResult(limit, limit.metric.Read(seen), seen);
}

void Judge(const std::vector<Limit>& own, const Gate& gate, Judged& judged,
           const std::string& label) {
  const ObservationData& seen = *judged.observation;
  if (!seen.times && seen.values.empty()) return;  // Its failure is its verdict.

  std::map<std::string, std::size_t> places;
  for (std::size_t i = 0; i < judged.checks.size(); ++i) places.emplace(judged.checks[i].limit, i);
  std::set<std::string_view> applied;
  const auto apply = [&](const Limit& limit) {
    if (!applied.insert(limit.text).second) return;
    const ValueOrReason result = limit.metric.Read(seen);
    const Check check = CheckResult(limit, result, seen);
    const auto [place, is_new] = places.try_emplace(limit.text, judged.checks.size());
    if (is_new) return judged.checks.push_back(check);
    // An earlier check has its evidence, and may have seen a value that the file did not keep.
    const auto* const absent = std::get_if<Absent>(&result);
    Check& earlier = judged.checks[place->second];
    if (check.verdict > earlier.verdict && !(absent && absent->was_measured)) earlier = check;
  };
  std::for_each(own.begin(), own.end(), apply);
  for (const Limit* limit : gate.LimitsFor(seen, label)) apply(*limit);
}

}  // namespace kernelgate::internal
