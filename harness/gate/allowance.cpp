#include "gate/allowance.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/statistics.hpp"

namespace kernelgate::internal {
namespace {

constexpr double kMostByMachine = 2;
// The cost of a launch scatters by 15% between processes, and full load multiplies it by 1.6.
constexpr double kOtherLaunchCost = 1.3;
// Smaller widenings are not worth a word.
constexpr double kWorthTelling = 0.005;

// How unchanged code's time on the host may have moved.
struct HostChange {
  Interval factors = {1, 1};
  std::string reason = {};
};

bool NowRunsFirst(const Sides& sides) {
  const auto ran_first = [](const Judged* run) {
    return (*run)->gpu && (*run)->gpu->host.ran_first;
  };
  const std::vector<const Judged*>& runs = sides.after.observations;
  return !ran_first(sides.before.observations.front()) &&
         std::all_of(runs.begin(), runs.end(), ran_first);
}

HostChange CompareHosts(const Sides& sides) {
  constexpr Interval kEitherWay = {1 / kMostByMachine, kMostByMachine};
  if (!sides.old_run.gpu || !sides.new_run.gpu)
    return {kEitherWay, "a file does not tell its host"};
  if (NowRunsFirst(sides))
    return {{1, HUGE_VAL}, "it now runs first, and pays for what is loaded on first use"};
  const std::string& was = sides.old_run.gpu->host.kind;
  const std::string& is = sides.new_run.gpu->host.kind;
  if (!was.empty() && was != is)
    return {kEitherWay, fmt::format("the baseline's host was {}, and this one is {}", was, is)};

  HostChange change;
  if (!IsSampled(sides.new_run.origin()))
    change = {{1, kMostByMachine}, "a loaded host can slow what runs only once"};
  const double old_cost = sides.before.LaunchCost().count();
  const double new_cost = sides.after.LaunchCost().count();
  if (std::min(old_cost, new_cost) <= 0 ||
      std::max(old_cost, new_cost) < kOtherLaunchCost * std::min(old_cost, new_cost))
    return change;
  change.reason = "a launch costs the host " + DescribeMove({new_cost, Unit::kSeconds}, old_cost);
  if (new_cost > old_cost) change.factors.high = kEitherWay.high;
  if (new_cost < old_cost) change.factors.low = kEitherWay.low;
  return change;
}

// The old SM clock over the new.
double ClockRatio(const Sides& sides) {
  static const Metric clock("sm_clock");
  const std::vector<double> before = sides.before.PerProcess(clock);
  const std::vector<double> after = sides.after.PerProcess(clock);
  if (before.empty() || after.empty() || Quantile(before, 0.5) <= 0 || Quantile(after, 0.5) <= 0)
    return 1;
  return std::clamp(Quantile(before, 0.5) / Quantile(after, 0.5), 1 / kMostByMachine,
                    kMostByMachine);
}

}  // namespace

void Allowance::Add(Interval more, const std::string& reason) {
  widening = {widening.low + more.low, widening.high + more.high};
  if (more.low < more.high && !reason.empty()) reasons.push_back(reason);
}

// Tracing slows a kernel by its number of blocks.
bool IsSameWork(const Work& before, const Work& after) {
  const auto blocks = [](const Dim3& grid) { return 1.0 * grid.x * grid.y * grid.z; };
  return before.key.Tie() == after.key.Tie() && before.count == after.count &&
         std::abs(blocks(after.grid) - blocks(before.grid)) <= 0.1 * blocks(before.grid);
}

bool IsSameWork(const Sides& sides) {
  if (!sides.old_run.gpu || !sides.new_run.gpu) return true;
  std::map<WorkKey, const Work*> old_lines;
  for (const Work& line : sides.old_run.gpu->breakdown) old_lines.emplace(line.key, &line);
  const std::vector<Work>& lines = sides.new_run.gpu->breakdown;
  return lines.size() == old_lines.size() &&
         std::all_of(lines.begin(), lines.end(), [&](const Work& line) {
           const auto old = old_lines.find(line.key);
           return old != old_lines.end() && IsSameWork(*old->second, line);
         });
}

void AllowForReadings(const Estimate& before, const Estimate& after, Allowance& allowance) {
  const Interval more = {(after.low - after.value) - (before.high - before.value),
                         (after.high - after.value) - (before.low - before.value)};
  allowance.Add(more, more.high - more.low > kWorthTelling * before.value
                          ? "the work differs, and its times are not exact"
                          : "");
}

void AllowForMachine(const Sides& sides, const std::string& name, double before,
                     Allowance& allowance) {
  static const Metric gpu_time("gpu_time");
  if (sides.design == Design::kInTurns) return;
  const std::optional<Reading> on_gpu = gpu_time.TryRead(sides.old_run);
  const double busy = IncludesTheHost(name) && on_gpu ? std::min(on_gpu->value, before) : before;
  const double ratio = ClockRatio(sides);
  const double by_clock = busy * (ratio - 1);
  allowance.Add({std::min(0.0, -by_clock), std::max(0.0, -by_clock)},
                std::abs(ratio - 1) > kWorthTelling
                    ? fmt::format("the SM clock is {} {}", InPercent(std::abs(1 / ratio - 1)),
                                  ratio > 1 ? "lower" : "higher")
                    : "");
  if (!IncludesTheHost(name)) return;
  // No host makes a call shorter than its time on the GPU.
  const HostChange host = CompareHosts(sides);
  allowance.Add({before * (1 - host.factors.high),
                 before - std::max(before * host.factors.low, on_gpu ? busy : 0)},
                host.reason + " (--against avoids that)");
}

}  // namespace kernelgate::internal
