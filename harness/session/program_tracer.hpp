#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "measure/gpu.hpp"
#include "session/mailbox.hpp"
#include "trace/profile.hpp"

namespace kernelgate::internal {

/// Traces a whole process from inside, and keeps its profile in the mailbox up to date.
/// Nothing here throws: a problem goes into the profile.
class ProgramTracer {
 public:
  /// Makes no CUDA call, so it may run while CUDA starts.
  ProgramTracer(Gpu& gpu, Mailbox mailbox);
  ProgramTracer(const ProgramTracer&) = delete;
  ProgramTracer& operator=(const ProgramTracer&) = delete;
  ~ProgramTracer() { Stop(); }

  /// Waits for the GPU, and completes the profile. Does nothing in a forked copy of the process.
  void Finish();

  /// Leaves the tracer to the harness, and takes the profile back.
  void Withdraw();

 private:
  void Attempt(const Body& step);
  void Watch();
  void Collect(Records records);
  void Complete();
  void Post();
  bool Stop();

  Gpu& gpu_;
  Mailbox mailbox_;
  Tracer* tracer_ = nullptr;
  Profile profile_;
  ProfileBuilder builder_;
  std::set<int> described_;
  std::mutex mutex_;
  std::condition_variable wake_;
  bool stopping_ = false;
  std::thread watcher_;
};

}  // namespace kernelgate::internal
