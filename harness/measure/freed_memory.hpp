#pragma once

#include <cstdint>
#include <optional>

#include "measure/gpu.hpp"

namespace kernelgate::internal {

/// The driver clears freed memory in the background, and meanwhile kernels that read memory run a
/// few percent slower. This estimates when it is done with what a benchmark's tear-down freed.
class FreedMemory {
 public:
  void BeforeTearDown(Device& device) { free_before_ = device.FreeBytes(); }
  void AfterTearDown(Device& device, Tracer& tracer);

  /// Zero once all is cleared.
  Seconds TimeLeft(Tracer& tracer) const;

 private:
  std::optional<std::uint64_t> free_before_;
  Seconds cleared_at_{};  // On the steady clock.
};

}  // namespace kernelgate::internal
