#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "gpu/memory_watch.hpp"
#include "measure/neighbours.hpp"
#include "session/mailbox.hpp"
#include "trace/profile.hpp"

namespace kernelgate::internal {

/// Traces a whole process from inside, and keeps its profile in the mailbox up to date.
/// Nothing here throws: a problem goes into the profile.
class ProgramTracer {
 public:
  /// Makes no CUDA call, so it may run while CUDA starts.
  ProgramTracer(Gpu& gpu, Mailbox mailbox);

  /// Waits for the GPU, and completes the profile. Does nothing in a forked copy of the process.
  void Finish();

  /// Leaves the tracer to the harness, and takes the profile back.
  void Withdraw();

 private:
  void Attempt(const Body& step);
  void PostNews();
  void CheckClock();
  void Complete();
  void Post();
  bool Stop();

  Gpu& gpu_;
  Mailbox mailbox_;
  Tracer* tracer_ = nullptr;
  Profile profile_;
  ProfileBuilder builder_;
  Mark clocks_;
  bool had_news_ = false;
  std::atomic<bool> stopped_ = false;
  std::mutex mutex_;
  std::mutex finishing_;  // A second way of ending must wait for the first.
  std::unique_ptr<NeighbourWatch> watch_;
  std::unique_ptr<MemoryWatch> memory_;
  std::unique_ptr<Ticker> ticker_;
};

}  // namespace kernelgate::internal
