#pragma once

#include <cstdint>
#include <optional>

#include "trace/sample.hpp"

namespace kernelgate::internal {

/// How a kernel's largest launch fits on a device.
struct Residency {
  enum class Limiter : std::uint8_t { kThreads, kBlocks, kRegisters, kSharedMemory };

  double blocks;         ///< That are launched.
  double threads;        ///< In each block.
  double blocks_per_sm;  ///< That a multiprocessor holds at once.
  Limiter limiter;       ///< Why it holds no more.
  double occupancy;      ///< The share of its warps that those blocks fill.
  double waves;          ///< The blocks launched over those that the device holds at once.
};

/// Nothing for a copy or memset, or where the device's limits are unknown.
std::optional<Residency> ResidencyOf(const Work& work, const GpuInfo& gpu);

}  // namespace kernelgate::internal
