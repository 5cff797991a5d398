#include "trace/attribution.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>

#include "base/text.hpp"
#include "kernelgate/error.hpp"
#include "trace/idle_time.hpp"
#include "trace/short_names.hpp"

namespace kernelgate::internal {
namespace {

using namespace std::chrono_literals;

bool IsOwn(const DeviceRecord& activity) { return StartsWith(activity.name, kOwnKernelPrefix); }

// Kernels in a conditional graph node carry id 0, and a batched copy carries the id of the
// thread's previous call. Only a plain launch is sure to carry its own.
bool HasTrustedId(const DeviceRecord& activity) {
  return activity.kind == ActivityKind::kKernel && !activity.in_graph;
}

std::string Describe(const DeviceRecord& activity) { return DisplayName(Label(KeyOf(activity))); }

class WindowFinder {
 public:
  explicit WindowFinder(const Batch& batch) : windows_(batch.windows) {
    // Plain kernels ran inside their windows, which bounds the error of the GPU's clock.
    Nanoseconds least{};
    Nanoseconds most{};
    for (const DeviceRecord& activity : batch.records.activities) {
      const Window* window = HasTrustedId(activity) ? ById(activity.correlation) : nullptr;
      if (window == nullptr) continue;
      least = std::max(least, window->begin.time - activity.start);
      most = std::min(most, window->end.time - activity.end);
    }
    clock_shift_ = least + most;
  }

  const Window* Find(const DeviceRecord& activity) const {
    const Window* by_id = ById(activity.correlation);
    if (HasTrustedId(activity)) return by_id;
    const Nanoseconds start = activity.start + clock_shift_;
    const Nanoseconds end = activity.end + clock_shift_;
    if (by_id != nullptr && start <= by_id->end.time && end >= by_id->begin.time) return by_id;
    const Window* by_time = ByTime(start + (end - start) / 2);
    return by_time != nullptr ? by_time : by_id;
  }

  const Window* ById(std::uint32_t id) const {
    const auto found = std::partition_point(windows_.begin(), windows_.end(), [&](const Window& w) {
      return Distance(w.end.correlation) <= Distance(id);
    });
    const bool inside =
        found != windows_.end() && Distance(found->begin.correlation) <= Distance(id);
    return inside ? &*found : nullptr;
  }

 private:
  // Ids have 32 bits and wrap, so they are compared as distances from the batch's first.
  std::uint32_t Distance(std::uint32_t id) const { return id - windows_.front().begin.correlation; }

  const Window* ByTime(Nanoseconds time) const {
    const auto found = std::partition_point(windows_.begin(), windows_.end(),
                                            [&](const Window& w) { return w.end.time < time; });
    return found != windows_.end() && found->begin.time <= time ? &*found : nullptr;
  }

  const std::vector<Window>& windows_;
  Nanoseconds clock_shift_{};
};

}  // namespace

bool IsSteady(const Mark& first, const Mark& last) {
  // A clock that is in step with its time server is slewed by 0.05% at most.
  const Nanoseconds elapsed = last.steady - first.steady;
  return std::chrono::abs(last.time - first.time - elapsed) <=
         5us + elapsed / 500 + first.blur + last.blur;
}

void RequireComplete(const Records& records) {
  if (records.dropped > 0) {
    throw Error(fmt::format(
        "CUPTI dropped {} records, so counts and times are incomplete. Free some GPU and host "
        "memory, or launch less work in one call.",
        records.dropped));
  }
  if (records.unreadable_buffers > 0) {
    throw Error(
        "A buffer of CUPTI records could not be read, so counts and times are incomplete. Use the "
        "CUPTI of the toolkit that built kernelgate; KERNELGATE_CUPTI names the library.");
  }
  for (const DeviceRecord& activity : records.activities) {
    if (!activity.finished()) {
      throw Error(fmt::format(
          "The record of {} has no timestamps: it had not finished, or CUPTI had no GPU memory "
          "for it. Join the threads that launch work before the body returns, and free some GPU "
          "memory.",
          Describe(activity)));
    }
  }
}

std::vector<Launched> SortIntoWindows(const Batch& batch) {
  RequireComplete(batch.records);

  const WindowFinder finder(batch);
  std::vector<Launched> launched(batch.windows.size());
  const auto of = [&](const Window* window) -> Launched& {
    return launched[static_cast<std::size_t>(window - batch.windows.data())];
  };
  for (const DeviceRecord& activity : batch.records.activities) {
    const Window* window = finder.Find(activity);
    const bool is_ours = window != nullptr &&
                         (window->purpose == Purpose::kFlush || window->purpose == Purpose::kProbe);
    if (window == nullptr || (is_ours && !IsOwn(activity))) {
      throw Error(fmt::format(
          "{} ran between two calls of the body, so work cannot be told apart. Join the threads "
          "that launch work before the body returns, and pause any others that use the GPU.",
          Describe(activity)));
    }
    of(window).activities.push_back(&activity);
  }
  for (const HostCall& call : batch.records.calls) {
    if (const Window* window = finder.ById(call.correlation)) of(window).calls.push_back(&call);
  }
  if (launched.back().activities.empty()) {
    throw Error(std::string(kRecordsTaken) + " To leave CUPTI to it, run with --gpu_trace=off.");
  }

  return launched;
}

Sample MakeTimedSample(const Window& window, Launched launched, std::uint32_t home_context,
                       CallLog* log) {
  const IdleTime idle = FindIdleTime(window, launched);
  std::map<GapPlace, Seconds> gaps = FindGaps(window, launched);
  Sample sample =
      MakeSample(std::move(launched), window.end.steady - window.begin.steady, home_context, log);
  sample.idle = idle;
  sample.gaps = std::move(gaps);
  return sample;
}

Attribution Attribute(const Batch& batch) {
  std::vector<Launched> launched = SortIntoWindows(batch);
  const auto of = [&](const Window* window) -> Launched& {
    return launched[static_cast<std::size_t>(window - batch.windows.data())];
  };
  const auto length = [](const Window& window) { return window.end.steady - window.begin.steady; };
  const DeviceRecord& probe = *launched.back().activities.front();
  Attribution attribution;
  // On a shared GPU our kernels wait for their turn. The probe alone may be lucky in every batch,
  // so the cache flushes are looked at too.
  std::optional<Nanoseconds> flush_wait;
  for (const Window& window : batch.windows) {
    if (window.purpose != Purpose::kFlush) continue;
    // The first launch of a batch also waits for CUPTI to set up a buffer.
    Nanoseconds wait = length(window) - (&window == batch.windows.data() ? 1ms : 0ms);
    for (const DeviceRecord* flush : of(&window).activities) wait -= flush->end - flush->start;
    flush_wait = std::min(wait, flush_wait.value_or(wait));
  }
  attribution.probe_delay = std::max(length(batch.windows.back()), flush_wait.value_or(0ns));

  const auto size = [&](const Window& window) {
    return std::tuple(window.purpose == Purpose::kSample,
                      of(&window).activities.size() + of(&window).calls.size());
  };
  const Window& fullest =
      *std::max_element(batch.windows.begin(), batch.windows.end(),
                        [&](const Window& a, const Window& b) { return size(a) < size(b); });
  for (const Window& window : batch.windows) {
    if (window.purpose != Purpose::kSample) continue;
    if (&window == &fullest) attribution.fullest = attribution.samples.size();
    Sample& sample = attribution.samples.emplace_back(
        MakeTimedSample(window, std::move(of(&window)), probe.context,
                        &window == &fullest ? &attribution.log : nullptr));
    if (!IsSteady(batch.windows.front().begin, batch.windows.back().end))
      sample.traits.insert(Trait::kUnsteadyClock);
  }
  return attribution;
}

std::vector<std::string_view> KernelsSince(const Mark& mark, const Records& records) {
  std::multimap<std::int32_t, std::string_view> by_launch;
  for (const DeviceRecord& activity : records.activities) {
    const auto distance = static_cast<std::int32_t>(activity.correlation - mark.correlation);
    const bool has_no_id = activity.correlation == 0;
    if (activity.kind == ActivityKind::kKernel && !IsOwn(activity) &&
        (distance >= 0 || has_no_id)) {
      by_launch.emplace(distance, activity.name);
    }
  }
  std::vector<std::string_view> names;
  for (const auto& [distance, name] : by_launch) {
    if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
  }
  return names;
}

}  // namespace kernelgate::internal
