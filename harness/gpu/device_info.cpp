#include "gpu/device_info.hpp"

#include <fmt/format.h>

#include <cstring>
#include <utility>

#include "kernelgate/error.hpp"

namespace kernelgate::internal {

GpuInfo DescribeDevice(std::string name, std::string uuid,
                       const std::function<int(CUdevice_attribute)>& read) {
  constexpr auto kMpsEnabled = static_cast<CUdevice_attribute>(133);  // Named from CUDA 12.3 on.
  // The memory clock of a GPU that shares the CPU's memory does not give its peak.
  const double transfers_per_second = read(CU_DEVICE_ATTRIBUTE_INTEGRATED) != 0
                                          ? 0
                                          : 2e3 * read(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
  return {std::move(name),
          fmt::format("{}.{}", read(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
                      read(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)),
          transfers_per_second * read(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8,
          std::move(uuid),
          read(kMpsEnabled) != 0,
          read(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
          1e3 * read(CU_DEVICE_ATTRIBUTE_CLOCK_RATE),
          read(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
          {read(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
           read(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
           read(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR),
           read(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
           read(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK)}};
}

void RequireSupported(const GpuInfo& gpu, int toolkit) {
  if (toolkit < 13000 || strverscmp(gpu.compute_capability.c_str(), "7.5") >= 0) return;
  throw Error(
      fmt::format("{} has compute capability {}, and CUDA 13, with which kernelgate was built, "
                  "needs 7.5. Build "
                  "kernelgate with CUDA 12.",
                  gpu.name, gpu.compute_capability));
}

}  // namespace kernelgate::internal
