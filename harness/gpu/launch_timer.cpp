#include "gpu/launch_timer.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/average.hpp"
#include "gpu/call_watcher.hpp"
#include "kernelgate/error.hpp"

namespace kernelgate::internal {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMostTimed = 2048;  // In one call.
constexpr Seconds kLongestHold = 500us;

thread_local std::unique_lock<std::mutex> launch_in_progress;

}  // namespace

void LaunchTimer::Start(CUcontext context, OwnWork& work,
                        const std::set<std::string_view>& kernels) {
  const std::lock_guard lock(mutex_);
  context_ = context;
  work_ = &work;
  kernels_ = &kernels;
  launched_.clear();
  launches_ = 0;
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
  if (!active_ || context != context_ || kernels_->count(kernel) == 0 ||
      driver_.IsCapturing(launch.stream))
    return;
  launched_[kernel].Add({1, 1.0 * launch.grid.x * launch.grid.y * launch.grid.z});
  // Reservoir sampling gives every launch the same chance of a place.
  place_ = launches_ < kMostTimed
               ? launches_
               : std::uniform_int_distribution<std::size_t>(0, launches_)(random_);
  ++launches_;
  if (place_ >= kMostTimed) return;
  timed_.resize(std::max(timed_.size(), place_ + 1));
  Timed& timed = timed_[place_] = {{}, work_->Events(place_)};
  stream_ = launch.stream;
  held_since_ = std::chrono::steady_clock::now();
  work_->Hold(stream_, kLongestHold);
  driver_.Check(driver_.cuEventRecord(timed.events.start, stream_), "start a timer");
  timed.kernel = kernel;
  launch_in_progress = std::move(lock);
} catch (const Error&) {
  // The launch goes untimed. If it fails for the same reason, that is reported as the body's.
}

void LaunchTimer::After() {
  const std::unique_lock lock = std::move(launch_in_progress);
  if (!lock.owns_lock()) return;
  const OwnCalls own;
  const bool is_recorded =
      driver_.cuEventRecord(timed_[place_].events.stop, stream_) == CUDA_SUCCESS;
  work_->Release();
  const bool is_late = std::chrono::steady_clock::now() - held_since_ > kLongestHold;
  if (!is_recorded || is_late) timed_[place_].kernel = {};
}

TimedKernels LaunchTimer::Read() {
  std::map<std::string_view, std::vector<double>> by_kernel;
  for (const Timed& timed : timed_) {
    if (!timed.kernel.empty())
      by_kernel[timed.kernel].push_back(work_->Between(timed.events).count());
  }
  TimedKernels read;
  for (const auto& [name, times] : by_kernel) {
    TimedKernel& kernel = read[name] = launched_.at(name);
    const double share = static_cast<double>(times.size()) / kernel.launches;
    kernel.time = Seconds(std::accumulate(times.begin(), times.end(), 0.0) / share);
    // With the correction for a finite population.
    kernel.margin = Seconds(MarginOfError(times) * kernel.launches * std::sqrt(1 - share));
  }
  return read;
}

}  // namespace kernelgate::internal
