#include "gpu/launch_timer.hpp"

#include <algorithm>
#include <utility>

#include "gpu/call_watcher.hpp"
#include "kernelgate/error.hpp"

namespace kernelgate::internal {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMostTimed = 2048;  // In one call.
constexpr Seconds kShortestHold = 30us;
constexpr Seconds kLongestHold = 500us;

thread_local std::unique_lock<std::mutex> launch_in_progress;

}  // namespace

void LaunchTimer::Start(CUcontext context, OwnWork& work,
                        const std::set<std::string_view>& kernels) {
  const std::lock_guard lock(mutex_);
  context_ = context;
  work_ = &work;
  kernels_ = &kernels;
  timed_.clear();
  active_ = true;
}

void LaunchTimer::Stop() {
  const std::lock_guard lock(mutex_);
  active_ = false;
}

void LaunchTimer::Before(CUcontext context, const KernelLaunch& launch,
                         std::string_view kernel) try {
  const OwnCalls own;
  std::unique_lock lock(mutex_);
  if (!active_ || context != context_ || timed_.size() == kMostTimed ||
      kernels_->count(kernel) == 0 || driver_.IsCapturing(launch.stream)) {
    return;
  }
  Timed timed{{}, work_->Events(timed_.size())};
  timed.launch.name = kernel;
  timed.launch.grid = launch.grid;
  stream_ = launch.stream;
  hold_ = std::clamp(hold_, kShortestHold, kLongestHold);
  held_since_ = std::chrono::steady_clock::now();
  work_->Hold(stream_, hold_);
  driver_.Check(driver_.cuEventRecord(timed.events.start, stream_), "start a timer");
  timed_.push_back(timed);
  launch_in_progress = std::move(lock);
} catch (const Error&) {
  // The launch goes untimed. If it fails for the same reason, that is reported as the body's.
}

void LaunchTimer::After() {
  const std::unique_lock lock = std::move(launch_in_progress);
  if (!lock.owns_lock()) return;
  const OwnCalls own;
  const bool is_recorded =
      driver_.cuEventRecord(timed_.back().events.stop, stream_) == CUDA_SUCCESS;
  const bool is_late = std::chrono::steady_clock::now() - held_since_ > hold_;
  if (!is_recorded || is_late) timed_.pop_back();
  hold_ *= is_late ? 2 : 0.97;
}

std::vector<Work> LaunchTimer::Read() {
  std::vector<Work> lines;
  lines.reserve(timed_.size());
  for (Timed& timed : timed_) {
    timed.launch.end = std::chrono::round<Nanoseconds>(work_->Between(timed.events));
    lines.push_back(WorkOf(timed.launch));
  }
  return lines;
}

}  // namespace kernelgate::internal
