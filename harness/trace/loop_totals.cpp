#include "trace/loop_totals.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "kernelgate/error.hpp"
#include "trace/launch_index.hpp"

namespace kernelgate::internal {
namespace {

// A stretch of the loop that counts, and what was launched in it.
using Piece = std::pair<Window, Launched>;

// A window that is no longer than its work.
Window Around(const Launched& launched) {
  Window window;
  if (!launched.activities.empty()) window.begin.time = Nanoseconds::max();
  for (const DeviceRecord* activity : launched.activities) {
    window.begin.time = std::min(window.begin.time, activity->start);
    window.returned = window.end.time = std::max(window.end.time, activity->end);
  }
  return window;
}

std::vector<Piece> BetweenEvents(const LoopRun& run, const std::vector<Launched>& windows) {
  // Ids wrap, so they are compared as distances from the first.
  const auto distance = [&](std::uint32_t id) {
    return id - run.batch.windows[0].begin.correlation;
  };
  std::map<std::uint32_t, std::size_t> by_start;
  for (std::size_t i = 0; i < run.spans.size(); ++i) by_start[distance(run.spans[i].start)] = i;
  // What lies outside all events goes to one more, which is dropped.
  std::vector<Piece> pieces(run.spans.size() + 1);
  const auto piece_of = [&](std::uint32_t id) -> Launched& {
    const auto next = by_start.upper_bound(distance(id));
    const bool is_inside = next != by_start.begin() &&
                           distance(id) <= distance(run.spans[std::prev(next)->second].stop);
    return (is_inside ? pieces[std::prev(next)->second] : pieces.back()).second;
  };

  std::map<CallKind, std::set<bool>> sides;  // Whether calls of that kind lie inside.
  for (const HostCall& call : run.batch.records.calls) {
    piece_of(call.correlation).calls.push_back(&call);
    sides[call.kind].insert(&piece_of(call.correlation) != &pieces.back().second);
  }
  for (std::size_t i = 0; i + 1 < windows.size(); ++i) {
    const LaunchIndex index(windows[i].calls);
    for (const DeviceRecord* activity : windows[i].activities) {
      // The record of a conditional graph or a batched copy may be of any such launch.
      const std::set<bool>& suspects =
          sides[activity->in_graph ? CallKind::kGraphLaunch : CallKind::kBatchedCopy];
      const bool is_unsure = (activity->in_graph || activity->kind == ActivityKind::kCopy) &&
                             !suspects.empty() && !index.HasCallOf(*activity);
      if (is_unsure && suspects.size() > 1) {
        throw Error(
            "It launches graphs or batched copies both between its events and outside them, and "
            "CUPTI's records do not say which launch they are of. Launch them in one place only.");
      }
      Launched& piece = !is_unsure
                            ? piece_of(activity->correlation)
                            : (suspects.count(true) > 0 ? pieces.front() : pieces.back()).second;
      piece.activities.push_back(activity);
    }
  }
  pieces.pop_back();
  for (auto& [window, launched] : pieces) window = Around(launched);
  return pieces;
}

std::vector<Piece> OutsidePauses(const LoopRun& run, std::vector<Launched> windows) {
  std::vector<Piece> pieces;
  bool has_paused_work = false;
  bool has_timed_work = false;
  for (std::size_t i = 0; i + 1 < windows.size(); ++i) {
    const bool is_timed = run.batch.windows[i].purpose == Purpose::kSample;
    if (!windows[i].activities.empty()) (is_timed ? has_timed_work : has_paused_work) = true;
    if (is_timed) pieces.emplace_back(run.batch.windows[i], std::move(windows[i]));
  }
  // Google Benchmark takes a reported time whether or not its timer was paused.
  if (run.reports_times && has_paused_work && !has_timed_work) {
    throw Error(
        "All of its GPU work is under PauseTiming, but it gives SetIterationTime a time that may "
        "be of that work. Launch the work that is timed outside the pause.");
  }
  return pieces;
}

Sample Divided(Sample total, std::int64_t iterations) {
  const auto parts = static_cast<double>(iterations);
  const auto divide = [&](std::uint64_t& count) {
    count = static_cast<std::uint64_t>(std::ceil(static_cast<double>(count) / parts));
  };
  for (Seconds* time :
       {&total.gpu_time, &total.span_time, &total.overlappable, &total.idle.queueing,
        &total.idle.accounted, &total.idle.tail, &total.idle.stalled})
    *time /= parts;
  for (std::uint64_t* count : {&total.waits, &total.module_loads, &total.allocations,
                               &total.allocated_bytes, &total.conditional_nodes})
    divide(*count);
  total.new_threads /= static_cast<std::uint64_t>(iterations);
  for (auto& gap : total.gaps) gap.second /= parts;
  for (auto& [name, range] : total.ranges) {
    range.busy /= parts;
    for (auto& kernel : range.kernels) kernel.second /= parts;
  }
  for (Work& work : total.work) {
    for (std::uint64_t* count : {&work.count, &work.bytes, &work.on_default_stream, &work.in_graph})
      divide(*count);
    work.time /= parts;
    work.blocks /= parts;
  }
  return total;
}

// The first items of each kind, as many as the sample counts.
CallLog Shortened(const CallLog& whole, const Sample& sample) {
  std::map<WorkKey, std::int64_t> room;
  for (const Work& work : sample.work) room[work.key] = static_cast<std::int64_t>(work.count);
  CallLog log;
  for (const Step& step : whole.steps) {
    if (room[KeyOf(step.record)]-- > 0) AddItem(step, log.steps, log);
  }
  for (const HostCall& call : whole.waits) {
    if (log.waits.size() < sample.waits) AddItem(call, log.waits, log);
  }
  for (const HostCall& call : whole.allocations) {
    if (log.allocations.size() < sample.allocations) AddItem(call, log.allocations, log);
  }
  return log;
}

}  // namespace

Seconds MeanHostTime(const LoopRun& run) {
  Seconds time{};
  for (const EventSpan& span : run.spans) time += span.elapsed;
  for (const Window& window : run.batch.windows) {
    if (run.spans.empty() && window.purpose == Purpose::kSample)
      time += window.end.steady - window.begin.steady;
  }
  return time / run.iterations;
}

MeanIteration DivideByIterations(const LoopRun& run) {
  std::vector<Launched> windows = SortIntoWindows(run.batch);
  const std::uint32_t home_context = windows.back().activities.front()->context;
  Sample total;
  CallLog log;
  for (auto& [window, launched] :
       run.spans.empty() ? OutsidePauses(run, std::move(windows)) : BetweenEvents(run, windows))
    total.Append(MakeTimedSample(window, std::move(launched), home_context, &log));
  total.host_time = MeanHostTime(run);
  const Window& probe = run.batch.windows.back();
  if (!IsSteady(run.batch.windows.front().begin, probe.end))
    total.traits.insert(Trait::kUnsteadyClock);

  const Sample mean = Divided(total, run.iterations);
  return {{{mean}, 0, Shortened(log, mean), probe.end.steady - probe.begin.steady}, total};
}

}  // namespace kernelgate::internal
