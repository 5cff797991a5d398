#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "gpu/contexts.hpp"
#include "kernelgate/options.hpp"

namespace kernelgate::internal {

struct EventPair {
  CUevent start = nullptr;
  CUevent stop = nullptr;
};

/// Our kernels and what they need, in one context. That context is current in every call, and
/// frees it all when it is destroyed.
///
/// They run on the program's latest stream. Once a context has made much use of a second stream,
/// each node of any graph takes 0.2 us longer for good, so we must not be the one to do that.
class OwnWork {
 public:
  OwnWork(const Driver& driver, const Contexts& contexts);

  void LaunchEmpty() const;
  void LaunchEmptyGrid(double blocks_on_each) const;
  void LaunchSpin(Seconds duration) const;
  /// Keeps any stream of the context busy until Release. The host may be waiting for that stream,
  /// so the hold also ends by itself.
  void Hold(CUstream stream, Seconds most) const;
  void Release() const { ++mapped_->releases; }

  // Once the last spin has finished.
  double spin_hertz() const { return mapped_->spin_found[0]; }
  Seconds spin_pause() const { return Seconds(mapped_->spin_found[1]); }

  std::size_t flush_bytes() const { return flush_bytes_; }
  void ReserveFlushBuffer();
  void LaunchFlush();
  /// Makes pinned lines of L2 ordinary ones, if the flush buffer is reserved.
  void LaunchUnpin();

  /// Makes all later work of the context wait for our last kernel, and starts the timer there.
  void StartTimer(CUcontext context) const;
  /// Stops the timer once all work of the context so far has finished.
  void StopTimer(CUcontext context) const;
  /// Once the context is idle.
  Seconds ReadTimer() const { return Between(timer_); }

  /// Further timers, which are made as they are first asked for.
  EventPair Events(std::size_t index);
  Seconds Between(EventPair events) const;

 private:
  // Host memory that our kernels use too, so that it needs no copy.
  struct Mapped {
    std::array<double, 2> spin_found{};
    std::atomic<std::uint64_t> releases = 0;
  };

  EventPair MakeEvents() const;
  void Launch(CUfunction kernel, int blocks, int threads, void** arguments, CUstream stream) const;

  const Driver& driver_;
  const Contexts& contexts_;
  CUdevice device_ = 0;
  CUfunction empty_ = nullptr;
  CUfunction spin_ = nullptr;
  CUfunction hold_ = nullptr;
  CUfunction flush_ = nullptr;
  CUfunction pin_ = nullptr;
  CUfunction unpin_ = nullptr;
  EventPair timer_;
  std::vector<EventPair> events_;
  Mapped* mapped_ = nullptr;
  CUdeviceptr flush_buffer_ = 0;
  std::size_t flush_bytes_ = 0;
  int multiprocessors_ = 0;
};

}  // namespace kernelgate::internal
