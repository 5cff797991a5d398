#include "gate/causes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "gate/allowance.hpp"
#include "gate/work_changes.hpp"
#include "result/hardware_counters.hpp"

namespace kernelgate::internal {
namespace {

// What there is to explain. Noise needs no cause.
struct Symptoms {
  double time = 0;  // By how much the Time column moved, or else host_time.
  double idle = 0;  // By how much the time moved in which the GPU is idle.
  bool work = false;
  bool stalls = false;
  bool other = false;
  std::set<std::string> kernels = {};
};

Symptoms SymptomsOf(const Sides& sides, const std::vector<Finding>& findings) {
  using Aspect = Finding::Aspect;
  Symptoms symptoms;
  double column = 0;
  double host = 0;
  for (const Finding& one : findings) {
    if (one.shift.change.low <= 0 && one.shift.change.high >= 0) continue;
    if (one.aspect == Aspect::kTime) column = one.shift.rise();
    if (one.aspect == Aspect::kHostTime) host = one.shift.rise();
    if (one.aspect == Aspect::kKernel) symptoms.kernels.insert(one.metric);
    symptoms.work = symptoms.work || one.aspect == Aspect::kWork || one.metric == "pageable_count";
    symptoms.stalls = symptoms.stalls || one.aspect == Aspect::kStalls;
    symptoms.other = symptoms.other || one.aspect == Aspect::kOther;
  }
  symptoms.time = column != 0 ? column : host;
  symptoms.idle = IncludesTheHost(sides.new_run.time_metric) ? symptoms.time
                  : host != 0                                ? host - column
                                                             : 0;
  return symptoms;
}

// On the row's time, where that is beyond noise.
double EffectOf(const WorkPair& pair) {
  if (!pair.shift) return pair.new_time() - pair.old_time();
  const Shift& shift = *pair.shift;
  const bool is_real =
      shift.change.low > 0 || shift.change.high < 0 || pair.before->count != pair.after->count;
  return is_real && std::abs(shift.rise()) > kToleranceOfTime.Of(shift.from) / 2 ? shift.rise() : 0;
}

bool AmountDiffers(const WorkPair& pair) {
  return pair.before == nullptr || pair.after == nullptr ||
         pair.before->count != pair.after->count || pair.before->bytes != pair.after->bytes;
}

// Its weight is still in seconds.
std::optional<Cause> CauseOf(const WorkPair& pair, const GpuDetails& gpu) {
  const double effect = EffectOf(pair);
  const auto cause = [&](const std::string& topic, const std::string& what,
                         const std::vector<std::string>& parts) {
    Cause made = {pair.name + " " + topic, pair.name + " " + what, {}, effect};
    if (!parts.empty()) made.details = {fmt::to_string(fmt::join(parts, "; "))};
    return made;
  };
  if (pair.before == nullptr || pair.after == nullptr) {
    const std::string what = pair.after != nullptr ? "is new" : "is gone";
    const std::string calls =
        CountOf((pair.after != nullptr ? pair.after : pair.before)->count, "call");
    return cause(what, what,
                 {calls + (effect != 0 ? ", " + Format(Seconds(std::abs(effect))) : "")});
  }
  std::vector<std::string> parts = DescribeDifferences(pair, gpu);
  // The time of a row's only kernel is in its findings.
  if (effect != 0 && gpu.breakdown.size() > 1) {
    parts.insert(parts.begin(), fmt::format("{}, was {}", Format(Seconds(pair.new_time())),
                                            Format(Seconds(pair.old_time()))));
  }
  const bool is_rarer = pair.after->count < pair.before->count;
  if (pair.before->count != pair.after->count && !(is_rarer && effect > 0)) {
    const char* const what = is_rarer ? "runs less often" : "runs more often";
    return cause(what, what, parts);
  }
  if (pair.before->on_default_stream == 0 && pair.after->on_default_stream > 0)
    return cause("stream", "now runs on the default stream", parts);
  if (effect == 0) return parts.empty() ? std::nullopt : std::optional(cause("", "changed", parts));
  const char* const way = effect > 0 ? "slower" : "faster";
  Cause moved = cause(
      way, fmt::format("is {} {}", InPercent(std::abs(effect) / pair.old_time()), way), parts);
  if (effect > 0) moved.slower_kernel = pair.after->key.name;
  return moved;
}

void AddWork(const std::vector<WorkPair>& pairs, const GpuDetails& before, const GpuDetails& after,
             const Symptoms& symptoms, std::vector<Cause>& causes) {
  const auto share_of = [&](const WorkPair& pair) {
    return symptoms.time != 0 ? EffectOf(pair) / symptoms.time : 0;
  };
  // Where many kernels share a change, each may be a small part of it.
  double in_all = 0;
  double largest = 0;
  for (const WorkPair& pair : pairs) {
    in_all += share_of(pair);
    largest = std::max(largest, share_of(pair));
  }
  const double least_share = in_all > 0.5 ? std::min(0.1, largest / 4) : 0.1;
  for (const WorkPair& pair : pairs) {
    const bool explains = share_of(pair) >= least_share || symptoms.kernels.count(pair.name) > 0 ||
                          (AmountDiffers(pair) && (symptoms.work || symptoms.time != 0));
    std::optional<Cause> cause = explains || symptoms.other ? CauseOf(pair, after) : std::nullopt;
    if (!cause) continue;
    for (const auto describe : {DescribeSource, DescribeNewFlaws}) {
      for (std::string& line : describe(pair, before, after)) {
        if (cause->weight > 0) cause->details.push_back(std::move(line));
      }
    }
    causes.push_back(*cause);
  }
}

std::string PlaceOf(const Gap& gap) {
  if (gap.from.empty() && gap.to.empty()) return "in the call";
  if (gap.from.empty()) return "before " + gap.to;
  return gap.to.empty() ? "after " + gap.from : fmt::format("between {} and {}", gap.from, gap.to);
}

// Without the callers, whose lines move whenever their file is edited.
std::vector<std::string> CallsAlone(const Gap& gap) {
  std::vector<std::string> calls = gap.calls;
  for (std::string& call : calls) call.erase(std::min(call.size(), call.find(", from ")));
  return calls;
}

void AddGap(const Gap& old, const Gap& gap, bool old_is_known, const Symptoms& symptoms,
            std::vector<Cause>& causes) {
  const double effect = (gap.time - old.time).count();
  const bool opened = symptoms.idle != 0 && effect / symptoms.idle >= 0.2;
  const bool has_other_calls = CallsAlone(old) != CallsAlone(gap);
  if (!opened && !(symptoms.stalls && has_other_calls)) return;
  const std::string calls =
      !gap.calls.empty() ? fmt::to_string(fmt::join(gap.calls, "; "))
      : has_other_calls  ? fmt::format("no longer {}", fmt::join(CallsAlone(old), "; "))
                         : "no wait or allocation, so look at the host's own code and launches";
  const std::string place = PlaceOf(gap);
  const std::string was = old_is_known ? ", was " + Format(old.time) : "";
  const std::string summary =
      opened ? fmt::format("the GPU idles {} {}{}", Format(gap.time), place, was)
             : "the host's waits and allocations changed " + place;
  causes.push_back(
      {(effect > 0 ? "more " : "less ") + place, summary, {calls}, opened ? effect : 0});
}

// A kernel with other template arguments still stands at the same place. So do the two ends of the
// call, whichever kernels come first and last.
std::map<std::pair<std::string, std::string>, Gap> ByPlace(const std::vector<Gap>& gaps) {
  std::map<std::pair<std::string, std::string>, Gap> merged;
  for (const Gap& gap : gaps) {
    const bool is_at_an_end = gap.from.empty() || gap.to.empty();
    const auto bare = [&](const std::string& name) {
      return is_at_an_end && !name.empty() ? "*" : name.substr(0, name.find('<'));
    };
    const auto [at, is_new] = merged.try_emplace({bare(gap.from), bare(gap.to)}, gap);
    if (is_new) continue;
    at->second.time += gap.time;
    at->second.calls.insert(at->second.calls.end(), gap.calls.begin(), gap.calls.end());
  }
  return merged;
}

void AddGaps(const GpuDetails& before, const GpuDetails& after, const Symptoms& symptoms,
             std::vector<Cause>& causes) {
  const std::size_t known = causes.size();
  if (!before.gaps.empty()) {
    auto closed = ByPlace(before.gaps);
    for (const auto& [place, gap] : ByPlace(after.gaps)) {
      const auto old = closed.extract(place);
      AddGap(old ? old.mapped() : Gap(), gap, !old.empty(), symptoms, causes);
    }
    // A gap that is gone explains only a gain.
    for (const auto& [place, old] : closed) {
      if (symptoms.idle < 0) AddGap(old, {old.from, old.to}, true, symptoms, causes);
    }
  }
  // Nothing tells which of the calls are new.
  std::vector<std::string> calls;
  for (const Gap& gap : after.gaps) calls.insert(calls.end(), gap.calls.begin(), gap.calls.end());
  if (causes.size() == known && symptoms.stalls && !calls.empty()) {
    const std::string list = fmt::to_string(fmt::join(calls, "; "));
    causes.push_back({list, "the host waits or allocates", {list}});
  }
}

// It comes before any cause of a time, as it fails however much time it saves.
void AddMemoryCauses(const GpuDetails& gpu, const std::vector<Finding>& findings,
                     std::vector<Cause>& causes) {
  for (const Finding& finding : findings) {
    const auto lines = gpu.allocations.find(finding.metric);
    if (finding.aspect != Finding::Aspect::kMemory || finding.kind != Change::Kind::kRegressed ||
        lines == gpu.allocations.end() || lines->second.empty())
      continue;
    const bool is_leak = finding.metric == "leaked_bytes";
    const std::string amount = Format({finding.shift.to, Unit::kBytes});
    const std::string& largest = lines->second.front();
    const std::size_t caller = largest.find(", from ");
    causes.insert(
        causes.begin(),
        {finding.metric + (caller != std::string::npos ? largest.substr(caller) : largest),
         is_leak ? amount + " of device memory leak" : "device memory peaks at " + amount,
         lines->second, std::max(causes.empty() ? 0 : causes.front().weight, 1.0) + 1});
  }
}

}  // namespace

std::vector<Cause> FindCauses(const Sides& sides, const std::vector<Finding>& findings,
                              const std::vector<WorkPair>& pairs, Change::Kind verdict) {
  constexpr std::size_t kMostCauses = 8;
  if (!sides.old_run.gpu || !sides.new_run.gpu) return {};
  const Symptoms symptoms = SymptomsOf(sides, findings);
  std::vector<Cause> causes;
  AddWork(pairs, *sides.old_run.gpu, *sides.new_run.gpu, symptoms, causes);
  AddGaps(*sides.old_run.gpu, *sides.new_run.gpu, symptoms, causes);
  const double whole = sides.old_run.times ? sides.old_run.times->real.count() : 1;
  for (Cause& cause : causes) cause.weight /= verdict == Change::Kind::kBetter ? -whole : whole;
  std::stable_sort(causes.begin(), causes.end(),
                   [](const Cause& a, const Cause& b) { return a.weight > b.weight; });
  if (causes.size() > kMostCauses) {
    causes[kMostCauses - 1].details.push_back(
        fmt::format("and {}", CountOf(causes.size() - kMostCauses, "lesser cause")));
    causes.resize(kMostCauses);
  }
  AddMemoryCauses(*sides.new_run.gpu, findings, causes);
  // Explain has told of the counters kernel by kernel.
  const std::vector<std::string> counters =
      DescribeMovedCounters(sides.old_run.values, sides.new_run.values);
  if (!counters.empty() && sides.new_run.gpu->explanation.empty() &&
      (!causes.empty() || symptoms.other)) {
    const std::string list = fmt::to_string(fmt::join(counters, "; "));
    causes.push_back({list, "hardware counters moved", {list}});
  }
  return causes;
}

std::vector<Change::Line> SideBySide(const std::vector<WorkPair>& pairs) {
  constexpr std::size_t kMostLines = 20;
  std::vector<Change::Line> lines;
  lines.reserve(pairs.size());
  for (const WorkPair& pair : pairs) {
    lines.push_back({pair.name, pair.before != nullptr ? pair.before->count : 0, pair.old_time(),
                     pair.after != nullptr ? pair.after->count : 0, pair.new_time()});
  }
  std::stable_sort(lines.begin(), lines.end(), [](const Change::Line& a, const Change::Line& b) {
    return std::abs(a.new_time - a.old_time) > std::abs(b.new_time - b.old_time);
  });
  lines.resize(std::min(lines.size(), kMostLines));
  return lines;
}

}  // namespace kernelgate::internal
