#include "gate/regression.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/statistics.hpp"
#include "base/text.hpp"
#include "gate/causes.hpp"
#include "gate/stored.hpp"
#include "result/hardware_counters.hpp"

namespace kernelgate::internal {
namespace {

using Kind = Change::Kind;

bool Applies(const Rule& rule, const Series& series) {
  return MatchesGlob(rule.match, series.rows.front()->name) && MatchesGlob(rule.gpu, series.gpu());
}

// The smallest and the largest in any call of any process.
struct Extent {
  double least = HUGE_VAL;
  double most = -HUGE_VAL;
};

std::optional<Extent> ExtentOf(const Series& series, const std::string& metric) {
  Extent extent;
  for (const Row* row : series.rows) {
    const std::optional<double> value = StoredValue(*row, metric);
    if (!value) return std::nullopt;
    const bool varies = row->gpu && row->gpu->least.count(metric) > 0;
    extent.least = std::min(extent.least, varies ? row->gpu->least.at(metric) : *value);
    extent.most = std::max(extent.most, *value);
  }
  return extent;
}

std::vector<double> Observe(const Series& series, const std::string& metric) {
  return series.Observe([&](const Row& row) { return StoredValue(row, metric); });
}

bool IsLessWorse(const std::string& name, Unit unit) {
  return unit == Unit::kPerSecond || unit == Unit::kBytesPerSecond || unit == Unit::kHertz ||
         name == "bandwidth_pct" || (unit == Unit::kPercent && IsHardwareCounter(name));
}

class Pair {
 public:
  Pair(const Series& before, const Series& after, const Policy& policy)
      : before_(before),
        after_(after),
        old_row_(before.Typical()),
        new_row_(after.Typical()),
        policy_(policy),
        tolerance_(policy.ToleranceFor(after)),
        change_(ChangeOf(after, Kind::kSame)) {}

  Change Compare() {
    change_.old_runs = before_.Times();
    change_.new_runs = after_.Times();
    if (!AreAlike()) return change_;
    if (!change_.old_runs.empty() && !change_.new_runs.empty()) {
      CompareLevels(TimeName(new_row_), Unit::kSeconds, change_.old_runs, change_.new_runs);
    } else if (!change_.old_runs.empty() && new_row_.gpu && !new_row_.gpu->breakdown.empty()) {
      Find(Kind::kIncomparable, "it has no valid time to hold against the baseline's");
    }
    if (new_row_.timer == Timer::kCupti) {
      for (const std::string& metric : WorkMetrics()) CompareExactly(metric);
      CompareInstructions();
    }
    for (const Rule& rule : policy_.rules) {
      if (rule.compare.empty() || !Applies(rule, after_)) continue;
      for (const std::string& metric : rule.compare) CompareOnRequest(metric);
    }
    if (change_.kind != Kind::kSame && old_row_.gpu && new_row_.gpu) {
      change_.causes = FindCauses(old_row_.gpu->breakdown, new_row_.gpu->breakdown);
      AddOnce(FindMovedCounters(old_row_.counters, new_row_.counters), change_.causes);
    }
    return change_;
  }

 private:
  static std::string TimeName(const Row& row) {
    return row.time_metric.empty() ? "real_time" : row.time_metric;
  }

  void Find(Kind kind, std::string finding) {
    change_.kind = std::max(change_.kind, kind);
    change_.findings.push_back(std::move(finding));
  }

  bool AreAlike() {
    constexpr std::array kTimers = {"CUPTI", "the benchmark's own clock or events",
                                    "NVBench's events"};
    const auto timer = [&](const Row& row) {
      return kTimers.at(static_cast<std::size_t>(row.timer));
    };
    if (old_row_.timer != new_row_.timer) {
      Find(
          Kind::kIncomparable,
          fmt::format("It is timed by {}, but its baseline by {}, and they differ by microseconds. "
                      "Make a new baseline.",
                      timer(new_row_), timer(old_row_)));
    } else if (old_row_.gpu && new_row_.gpu && old_row_.time_metric != new_row_.time_metric) {
      Find(Kind::kIncomparable,
           fmt::format("Its time is {}, but its baseline's is {}. Make a new baseline.",
                       TimeName(new_row_), TimeName(old_row_)));
    }
    return change_.kind != Kind::kIncomparable;
  }

  double ClockRatio() const {
    const auto clock = [](const Series& series) {
      const std::vector<double> clocks = series.Observe([](const Row& row) {
        const auto found = row.counters.find("sm_clock");
        return found != row.counters.end() && found->second > 0 ? std::optional(found->second)
                                                                : std::nullopt;
      });
      return clocks.empty() ? 0 : Quantile(clocks, 0.5);
    };
    const double now = clock(after_);
    return now > 0 ? std::max(1.0, clock(before_) / now) : 1;
  }

  // With `sign` -1, less is worse.
  void CompareLevels(const std::string& name, Unit unit, std::vector<double> before,
                     std::vector<double> after, double sign = 1) {
    for (double& value : before) value *= sign;
    for (double& value : after) value *= sign;
    const bool is_time = unit == Unit::kSeconds;
    const Tolerance plain = {tolerance_.share > 0 ? tolerance_.share : Tolerance().share, 0};
    const double ratio = is_time ? ClockRatio() : 1;
    const Shift shift = FindShift(before, after, is_time ? tolerance_ : plain, ratio);
    change_.wants_more_runs = change_.wants_more_runs || shift.wants_more_runs;
    if (shift.kind == Shift::Kind::kNone) return;

    const std::string moved = name + " " + DescribeMove({sign * shift.to, unit}, sign * shift.from);
    const std::string runs =
        fmt::format("{} against {}", CountOf(after.size(), "run"), before.size());
    if (shift.kind == Shift::Kind::kDown) {
      Find(Kind::kBetter, moved);
    } else if (shift.kind == Shift::Kind::kUpWithinNoise) {
      Find(Kind::kUnsure, fmt::format("{}, but the {} overlap", moved, runs));
    } else if (shift.kind == Shift::Kind::kUpWithClock) {
      Find(Kind::kUnsure, fmt::format("{}, but the SM clock is {} lower", moved,
                                      Format({100 * (1 - 1 / ratio), Unit::kPercent}, 2)));
    } else if (shift.noise_measured) {
      Find(Kind::kRegressed, fmt::format("{} in {}", moved, runs));
    } else {
      // The time of one call, with its costs of first use, is too rough to fail on.
      const bool is_rough = new_row_.gpu && new_row_.gpu->single_call && after.size() < 3;
      Find(is_rough ? Kind::kUnsure : Kind::kRegressed,
           fmt::format("{} in {}, so noise was not measured", moved, runs));
    }
  }

  // Returns whether both sides have the metric.
  bool CompareExactly(const std::string& name) {
    const std::optional<Extent> before = ExtentOf(before_, name);
    const std::optional<Extent> after = ExtentOf(after_, name);
    if (!before || !after) return false;
    if (after->most <= before->most && after->most >= before->least) return true;
    const std::string moved =
        name + " " + DescribeMove({after->most, *KnownUnit(name)}, before->most);
    if (after->least > before->most) {
      Find(Kind::kRegressed, moved);
    } else if (after->most > before->most) {
      Find(Kind::kUnsure, moved + ", but not in every call");
    } else {
      Find(Kind::kBetter, moved + ": check that no work was lost");
    }
    return true;
  }

  void CompareInstructions() {
    constexpr std::size_t kRunsToSeeSpread = 3;
    if (old_row_.counters.count(kInstructions) == 0 || !policy_.ComparesInstructions(after_))
      return;
    const std::optional<Extent> before = ExtentOf(before_, kInstructions);
    const std::optional<Extent> after = ExtentOf(after_, kInstructions);
    if (!before || !after) {
      return Find(Kind::kUnsure,
                  "instructions is in the baseline, but was not read in every run. Pass "
                  "--gpu_counters=instructions, on a machine that allows it");
    }
    const double allowed = kInstructionTolerance.Of(before->most);
    const double spread = before->most - before->least + after->most - after->least;
    const auto moved = [&](double to) {
      return "instructions " + DescribeMove({to, Unit::kNumber}, before->most);
    };
    if (after->most > before->most + allowed) {
      if (Observe(after_, kInstructions).size() < kRunsToSeeSpread) change_.wants_more_runs = true;
      after->least > before->most + allowed + spread
          ? Find(Kind::kRegressed, moved(after->least))
          : Find(Kind::kUnsure, fmt::format("{}, but it varies from run to run. {}",
                                            moved(after->most), kIgnoreInstructions));
    } else if (after->most < before->least - allowed - spread) {
      Find(Kind::kBetter, moved(after->most));
    }
  }

  void CompareOnRequest(const std::string& name) {
    const Unit unit = KnownUnit(name).value_or(Unit::kNumber);
    const bool is_exact = KnownUnit(name) && !IsHardwareCounter(name) &&
                          (unit == Unit::kNumber || unit == Unit::kBytes);
    if (std::count(WorkMetrics().begin(), WorkMetrics().end(), name) > 0 &&
        new_row_.timer == Timer::kCupti)
      return;
    if (is_exact && CompareExactly(name)) return;
    const std::vector<double> before = Observe(before_, name);
    const std::vector<double> after = Observe(after_, name);
    if (before.empty() || after.empty()) {
      // As with limits, a rule for every row spares those that cannot have the metric.
      if (new_row_.timer != Timer::kCupti && NeedsGpu({"", name, {}, {}})) return;
      Find(Kind::kIncomparable,
           fmt::format(
               "A rule compares {}, which {} lacks. Check the name, or make a new baseline.{}",
               name, after.empty() ? "the row" : "the baseline",
               KnownUnit(name) ? "" : DidYouMean(name, Metric::Names())));
      return;
    }
    if (name == kInstructions && new_row_.timer == Timer::kCupti) return;
    // Nothing tells which way a raw counter is worse, so a move either way counts.
    const bool less_is_worse =
        IsRawCounter(name) ? Quantile(after, 0.5) < Quantile(before, 0.5) : IsLessWorse(name, unit);
    CompareLevels(name, unit, before, after, less_is_worse ? -1 : 1);
  }

  const Series& before_;
  const Series& after_;
  const Row& old_row_;
  const Row& new_row_;
  const Policy& policy_;
  Tolerance tolerance_;
  Change change_;
};

}  // namespace

Tolerance Policy::ToleranceFor(const Series& series) const {
  std::optional<Quantity> last = tolerance;
  for (const Rule& rule : rules) {
    if (rule.tolerance && Applies(rule, series)) last = rule.tolerance;
  }
  return Tolerance::From(last);
}

bool Policy::ComparesInstructions(const Series& series) const {
  return std::none_of(rules.begin(), rules.end(), [&](const Rule& rule) {
    return rule.ignore_instructions && Applies(rule, series);
  });
}

bool Policy::Accepts(const std::string& name) const {
  return std::any_of(accept.begin(), accept.end(),
                     [&](const std::string& glob) { return MatchesGlob(glob, name); });
}

Change ComparePair(const Series& before, const Series& after, const Policy& policy) {
  return Pair(before, after, policy).Compare();
}

Change ChangeOf(const Series& series, Change::Kind kind) {
  Change change;
  change.executable = series.rows.front()->executable;
  change.name = series.name;
  change.gpu = series.gpu();
  change.kind = kind;
  return change;
}

const std::vector<std::string>& WorkMetrics() {
  static const std::vector<std::string> metrics = [] {
    std::vector<std::string> names = {"kernel_count"};
    for (const std::string family : {"h2d", "d2h", "d2d", "p2p", "pageable", "memset"}) {
      names.insert(names.end(), {family + "_count", family + "_bytes"});
    }
    return names;
  }();
  return metrics;
}

}  // namespace kernelgate::internal
