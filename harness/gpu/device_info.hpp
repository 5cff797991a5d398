#pragma once

#include <cuda.h>

#include <functional>
#include <string>

#include "trace/records.hpp"

namespace kernelgate::internal {

/// `read` gives one of the driver's attributes of the device; 0 for one that the driver lacks.
GpuInfo DescribeDevice(std::string name, std::string uuid,
                       const std::function<int(CUdevice_attribute)>& read);

/// Throws Error for a GPU that is too old for a toolkit, whose version is a number such as 13000.
void RequireSupported(const GpuInfo& gpu, int toolkit = CUDA_VERSION);

}  // namespace kernelgate::internal
