#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>

#include "gpu/cupti.hpp"
#include "gpu/driver.hpp"

namespace kernelgate::internal {

/// Whether CUDA is unusable in the process after this error of the driver or the runtime.
bool IsFatalToContext(int code);

/// Keeps launches, copies and memsets that CUDA refuses. They leave no record, so a body that
/// ignores the error would otherwise just look faster.
class FailedCalls {
 public:
  explicit FailedCalls(const Driver& driver) : driver_(driver) {}

  /// Called from CUPTI's callback, on any thread.
  void Add(CUpti_CallbackDomain domain, const CUpti_CallbackData& call, int code);

  /// Keeps the code if it is that of a kernel's fault.
  void NoteFault(int code);
  std::optional<std::string> Fault() const;

  /// The first failure since the last time of asking, with its next step.
  std::optional<std::string> Take();

 private:
  struct Failure {
    std::uint32_t correlation = 0;
    std::string function;
    std::string symbol;
    int code = 0;
  };

  const Driver& driver_;
  std::atomic<CUresult> fault_ = CUDA_SUCCESS;
  std::mutex mutex_;
  std::optional<Failure> first_;
};

}  // namespace kernelgate::internal
