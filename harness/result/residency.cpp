#include "result/residency.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace kernelgate::internal {
namespace {

double RoundUp(double amount, double step) { return std::ceil(amount / step) * step; }
double Volume(const Dim3& size) { return 1.0 * size.x * size.y * size.z; }

}  // namespace

std::optional<Residency> ResidencyOf(const Work& work, const GpuInfo& gpu) {
  constexpr double kWarp = 32;
  constexpr double kSchedulers = 4;  // Each has its own quarter of the registers.
  const SmLimits& sm = gpu.sm;
  const double threads = Volume(work.block);
  if (work.key.kind != ActivityKind::kKernel || sm.threads <= 0 || gpu.multiprocessors <= 0 ||
      threads == 0)
    return std::nullopt;

  // Registers and shared memory are handed out in whole units.
  const double warps = std::ceil(threads / kWarp);
  const double warp_registers = RoundUp(kWarp * std::max(1U, work.resources.registers), 256);
  const double block_bytes = RoundUp(1.0 * work.resources.shared_bytes + sm.reserved_shared_bytes,
                                     sm.reserved_shared_bytes > 0 ? 128 : 256);
  // In the order of Residency::Limiter. Among equals, the first is named.
  const std::array fit = {
      std::floor(sm.threads / kWarp / warps), 1.0 * sm.blocks,
      std::floor(kSchedulers * std::floor(sm.registers / kSchedulers / warp_registers) / warps),
      block_bytes > 0 ? std::floor(sm.shared_bytes / block_bytes) : HUGE_VAL};
  const auto* const fewest = std::min_element(fit.begin(), fit.end());
  const double resident = std::max(1.0, *fewest);  // It ran, so one block fits.
  return Residency{Volume(work.grid),
                   threads,
                   resident,
                   static_cast<Residency::Limiter>(fewest - fit.begin()),
                   resident * warps * kWarp / sm.threads,
                   Volume(work.grid) / (resident * gpu.multiprocessors)};
}

}  // namespace kernelgate::internal
