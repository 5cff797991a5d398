#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <vector>

#include "gpu/driver.hpp"

namespace kernelgate::internal {

/// Makes a context current for a scope.
class ContextScope {
 public:
  ContextScope(const Driver& driver, CUcontext context);
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope();

 private:
  const Driver& driver_;
  CUcontext previous_ = nullptr;
  bool switched_ = false;
};

/// The CUDA contexts of the process. Thread-safe.
class Contexts {
 public:
  explicit Contexts(const Driver& driver) : driver_(driver) {}

  void OnCreated(CUcontext context);
  void OnDestroyed(CUcontext context);

  /// Those that the tracer saw created, each device's primary context and the current one.
  std::vector<CUcontext> Live();

  /// The stream of the program's latest launch, or null once that may be gone.
  void SetLatestStream(CUstream stream) { latest_stream_.store(stream, std::memory_order_relaxed); }
  /// That stream if it belongs to the current context, and otherwise the default stream.
  CUstream LatestStream() const;

  /// Nothing for a destroyed context. A handle survives cudaDeviceReset, but its id does not.
  std::optional<unsigned long long> Id(CUcontext context) const;

 private:
  const Driver& driver_;
  std::atomic<CUstream> latest_stream_ = nullptr;
  std::mutex mutex_;
  std::vector<CUcontext> seen_;
};

}  // namespace kernelgate::internal
