#pragma once

#include <atomic>
#include <mutex>
#include <random>
#include <set>
#include <vector>

#include "gpu/api_calls.hpp"
#include "gpu/own_work.hpp"
#include "measure/gpu.hpp"

namespace kernelgate::internal {

/// Times kernels without tracing them, by an event on each side of their launch. A kernel of ours
/// holds the stream until both are queued, so that the host's cost of launching is not timed.
///
/// CUPTI's serialised records would do the same, but once they have been on, launches from several
/// threads are three times slower for the rest of the process.
class LaunchTimer {
 public:
  explicit LaunchTimer(const Driver& driver) : driver_(driver) {}

  /// `work` belongs to `context`. It and the names must last until Stop.
  void Start(CUcontext context, OwnWork& work, const std::set<std::string_view>& kernels);
  void Stop();
  /// Once the device is idle. Of very many launches it times a random sample, and scales that up.
  TimedKernels Read();

  // Called from CUPTI's callback, on the launching thread.
  bool active() const { return active_; }
  void Before(CUcontext context, const KernelLaunch& launch, std::string_view kernel);
  void After();

 private:
  struct Timed {
    std::string_view kernel;  // Empty where its events came too late.
    EventPair events;
  };

  const Driver& driver_;
  std::atomic<bool> active_ = false;
  std::mutex mutex_;  // Held from Before to After, so that threads do not launch between events.
  CUcontext context_ = nullptr;
  OwnWork* work_ = nullptr;
  const std::set<std::string_view>* kernels_ = nullptr;
  TimedKernels launched_;
  std::size_t launches_ = 0;
  std::vector<Timed> timed_;
  std::size_t place_ = 0;    // Of the launch in progress.
  std::minstd_rand random_;  // NOLINT(bugprone-random-generator-seed): runs should repeat.
  CUstream stream_ = nullptr;
  std::chrono::steady_clock::time_point held_since_;
};

}  // namespace kernelgate::internal
