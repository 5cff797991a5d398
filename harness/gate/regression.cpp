// Weighs the findings about two rows against each other. A row's change is the worst of them.

#include "gate/regression.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.hpp"
#include "gate/causes.hpp"
#include "gate/counts.hpp"
#include "gate/levels.hpp"
#include "result/hardware_counters.hpp"

namespace kernelgate::internal {
namespace {

using Moved = Change::Kind;
using Aspect = Finding::Aspect;

// Why the two Time columns cannot be held against each other, if so.
std::optional<std::string> WhyTimesDiffer(const Sides& sides) {
  constexpr std::array kTimedBy = {"CUPTI", "the benchmark's own clock or events",
                                   "NVBench's events"};
  const ObservationData& was = sides.old_run;
  const ObservationData& is = sides.new_run;
  if (was.timer != is.timer) {
    return fmt::format(
        "It is timed by {}, but its baseline by {}, and they differ by microseconds. Make a new "
        "baseline.",
        NameIn(kTimedBy, is.timer), NameIn(kTimedBy, was.timer));
  }
  if (!was.gpu || !is.gpu || was.time_metric == is.time_metric) return std::nullopt;
  return fmt::format("Its time is {}, but its baseline's is {}. Make a new baseline.", TimeName(is),
                     TimeName(was));
}

Finding CompareOnRequest(const Metric& metric, const Sides& sides, Tolerance tolerance) {
  // Tests that do no GPU work have no time on either side.
  const auto is_idle = [](const ObservationData& run) { return !run.times && !run.LacksTime(); };
  if (metric.unit() == Unit::kSeconds && is_idle(sides.old_run) && is_idle(sides.new_run))
    return {Moved::kSame};
  if (metric.kind() == Metric::Kind::kCount) return CompareCount(metric, sides);
  return IfBothHave(metric, sides, [&](Interval, Interval) {
    const bool is_done = sides.new_run.timer == Timer::kCupti && metric.text() == kInstructions;
    return is_done ? Finding{Moved::kSame} : CompareLevel(metric, sides, tolerance);
  });
}

void AddTimes(const Sides& sides, const Terms& terms, std::vector<Finding>& findings) {
  static const Metric host_time("host_time");
  const std::string shown = TimeName(sides.new_run);
  Finding column = {Moved::kSame};
  if (!terms.Ignores("real_time") && !terms.Ignores(shown))
    column = CompareTimeColumn(sides, terms);
  findings.push_back(column);

  // Google Benchmark's files may have been cut down to some of the counters.
  const auto has_it = [](const ObservationData& run) { return run.gpu || host_time.TryRead(run); };
  if (sides.new_run.timer != Timer::kCupti ||
      (column.kind != Moved::kSame && !sides.new_run.times) ||
      column.kind == Moved::kIncomparable || shown == "host_time" ||
      !terms.HoldsByDefault(host_time) || !has_it(sides.old_run) || !has_it(sides.new_run))
    return;
  const Finding host = CompareHostTime(sides, terms.tolerance);
  const bool only_repeats =
      host.kind != Moved::kSame && host.kind <= column.kind &&
      std::abs(host.moved_by - column.moved_by) < std::abs(column.moved_by) / 4;
  if (!only_repeats) findings.push_back(host);
}

void AddCounts(const Sides& sides, const Terms& terms, std::vector<Finding>& findings) {
  const auto unknown_sides = [&](const std::string& name) {
    return sides.old_run.absent.count(name) + sides.new_run.absent.count(name);
  };
  std::vector<Metric> metrics = CountsHeldByDefault();
  if (unknown_sides("d2d_count") > 0)
    metrics.emplace_back("memcpy_count");  // In the place of the directions.
  std::vector<std::string> lost;
  for (const Metric& metric : metrics) {
    if (!terms.HoldsByDefault(metric)) continue;
    const MetricDefinition& definition = metric.definition();
    if (unknown_sides(metric.text()) == 1) lost.push_back(metric.text());
    // Google Benchmark's files may have been cut down to some of the counters.
    const auto has_it = [&](const ObservationData& run) { return run.gpu || metric.TryRead(run); };
    const bool is_kept = definition.of_work ? sides.new_run.gpu || metric.TryRead(sides.old_run)
                                            : has_it(sides.old_run) && has_it(sides.new_run);
    if (!is_kept) continue;
    const auto compare = unknown_sides(metric.text()) > 0 ? CompareRecordedPart : CompareCount;
    findings.emplace_back(compare(metric, sides)).aspect =
        definition.held == MetricDefinition::Held::kAlways ? Aspect::kStalls : Aspect::kWork;
  }
  if (!lost.empty()) {
    findings.push_back(
        {Moved::kUnsure, fmt::format("{} can be read on only one side. Update the baseline",
                                     fmt::join(lost, ", "))});
  }
}

// Nobody waits for a kernel's count, so more work is fine where it takes less time.
void AllowWorkIfFaster(const Sides& sides, const Terms& terms, std::vector<Finding>& findings) {
  bool is_faster = false;
  bool is_sure = true;
  bool fell_within_noise = false;
  Finding on_host = {Moved::kSame};
  for (const Finding& time : findings) {
    if (time.aspect != Aspect::kTime && time.aspect != Aspect::kHostTime) continue;
    if (time.kind > Moved::kUnsure) return;
    // The launches may cost the host more than the GPU gains, even within the host's tolerance.
    if (time.aspect == Aspect::kHostTime && time.kind == Moved::kSame && time.moved_by > 0 &&
        !terms.Ignores("host_time"))
      on_host = CompareHostTimeClosely(sides);
    is_faster = is_faster || time.kind == Moved::kBetter;
    if (time.aspect == Aspect::kTime)
      fell_within_noise = time.kind == Moved::kSame && time.is_noisy && time.moved_by < 0;
    if (time.kind == Moved::kUnsure || (time.kind == Moved::kBetter && !time.is_confirmed))
      is_sure = false;
  }
  const bool host_objects = on_host.kind >= Moved::kUnsure;
  const std::optional<std::string> unknown_cost =
      terms.Ignores("host_time") ? std::nullopt : WhyHostsCostIsUnknown(sides);
  Moved of_work = Moved::kSame;
  for (Finding& work : findings) {
    const bool is_more = work.kind == Moved::kRegressed || work.kind == Moved::kUnsure;
    if (work.aspect != Aspect::kWork || !is_more) continue;
    if (!is_faster) {
      if (fell_within_noise) work.text += ", and the row is too noisy to confirm that it is faster";
    } else if (host_objects) {
      work.kind = std::min(work.kind, on_host.kind);
      of_work = std::max(of_work, work.kind);
    } else if (is_sure && unknown_cost) {
      work.kind = Moved::kUnsure;
      work.text += ", which is faster on the GPU, but may cost the host more: " + *unknown_cost;
    } else {
      work.kind = is_sure ? Moved::kBetter : Moved::kUnsure;
      work.text += is_sure ? ", which passes as the row is faster"
                           : ", and the row seems faster, but that is not confirmed";
    }
  }
  if (of_work == Moved::kSame) return;
  on_host.kind = of_work;
  on_host.text = "more work passes only if it costs the host no time: " + on_host.text;
  findings.push_back(on_host);
}

std::vector<Finding> FindAll(const Sides& sides, const Terms& terms) {
  if (const std::optional<std::string> why = WhyTimesDiffer(sides))
    return {{Moved::kIncomparable, *why}};
  std::vector<Finding> findings;
  AddTimes(sides, terms, findings);
  if (sides.new_run.timer == Timer::kCupti) {
    AddCounts(sides, terms, findings);
    if (!terms.Ignores(kInstructions)) findings.push_back(CompareInstructions(sides));
  }
  for (const Metric& metric : terms.requested) {
    Finding& finding = findings.emplace_back(CompareOnRequest(metric, sides, terms.tolerance));
    if (metric.definition().counted_calls != nullptr) finding.aspect = Aspect::kStalls;
  }
  AllowWorkIfFaster(sides, terms, findings);
  return findings;
}

}  // namespace

Change CompareRows(const Row& before, const Row& after, const Terms& terms) {
  const Sides sides{before, after, terms.ran_in_turns};
  std::vector<Finding> findings = FindAll(sides, terms);
  std::stable_sort(findings.begin(), findings.end(),
                   [](const Finding& a, const Finding& b) { return a.kind > b.kind; });
  Change change = ChangeOf(after, findings.front().kind);
  change.runs = after.Runs();
  change.old_runs = before.Times();
  change.new_runs = after.Times();
  // A stored baseline that happened to be quick would meet five slow runs far more often.
  const bool is_decided =
      terms.ran_in_turns && std::any_of(findings.begin(), findings.end(), [](const Finding& one) {
        return one.kind == Moved::kRegressed && one.is_decisive && one.aspect == Aspect::kTime;
      });
  if (change.kind != Moved::kIncomparable && !is_decided &&
      std::any_of(findings.begin(), findings.end(), std::mem_fn(&Finding::wants_more_runs)))
    change.rerun = after.id.case_name();

  // A row has one verdict, so what would sound like a milder one is left out.
  // A gain does not hide what noise kept the row from showing.
  const Moved mildest_shown = change.kind < Moved::kUnsure ? Moved::kSame : Moved::kUnsure;
  const auto is_hidden = [&](const Finding& one) {
    return one.kind < mildest_shown || one.text.empty();
  };
  findings.erase(std::remove_if(findings.begin(), findings.end(), is_hidden), findings.end());
  for (const Finding& finding : findings) change.findings.push_back(finding.text);
  if (change.kind != Moved::kIncomparable && change.kind != Moved::kSame)
    change.causes = FindCauses(sides, findings);
  return change;
}

Change ChangeOf(const Row& row, Change::Kind kind) {
  Change change(kind);
  change.executable = row.id.executable;
  change.name = row.label;
  change.gpu = row.id.gpu;
  return change;
}

}  // namespace kernelgate::internal
