#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace kernelgate::internal {

/// What a body, test, range or process did with device memory.
struct MemoryUse {
  std::uint64_t peak = 0;
  std::uint64_t leaked = 0;
  std::uint64_t set_up = 0;  ///< The part of the peak that libraries allocated once, and kept.
  bool keeps_leaking = false;
  // The allocations behind the first two, the largest first.
  std::vector<std::string> at_peak = {};
  std::vector<std::string> never_freed = {};
  std::string unknown_because = {};
};

}  // namespace kernelgate::internal
