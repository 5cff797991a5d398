#pragma once

#include <atomic>
#include <mutex>
#include <set>
#include <vector>

#include "gpu/api_calls.hpp"
#include "gpu/own_work.hpp"
#include "trace/sample.hpp"

namespace kernelgate::internal {

/// Times kernels without tracing them, by an event on each side of their launch. A short kernel of
/// ours goes first and holds the stream, so that the host's cost of launching is not timed.
///
/// CUPTI's serialised records would do the same, but once they have been on, launches from several
/// threads are three times slower for the rest of the process.
class LaunchTimer {
 public:
  explicit LaunchTimer(const Driver& driver) : driver_(driver) {}

  /// `work` belongs to `context`. It and the names must last until Stop.
  void Start(CUcontext context, OwnWork& work, const std::set<std::string_view>& kernels);
  void Stop();
  /// Each launch, once the device is idle.
  std::vector<Work> Read();

  // Called from CUPTI's callback, on the launching thread.
  bool active() const { return active_; }
  void Before(CUcontext context, const KernelLaunch& launch, std::string_view kernel);
  void After();

 private:
  struct Timed {
    DeviceRecord launch;
    EventPair events;
  };

  const Driver& driver_;
  std::atomic<bool> active_ = false;
  std::mutex mutex_;  // Held from Before to After, so that threads do not launch between events.
  CUcontext context_ = nullptr;
  OwnWork* work_ = nullptr;
  const std::set<std::string_view>* kernels_ = nullptr;
  std::vector<Timed> timed_;
  CUstream stream_ = nullptr;
  Seconds hold_{};
  std::chrono::steady_clock::time_point held_since_;
};

}  // namespace kernelgate::internal
