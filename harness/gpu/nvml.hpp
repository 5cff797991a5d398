#pragma once

#include <cuda.h>

#include <vector>

#include "measure/gpu.hpp"

namespace kernelgate::internal {

std::string UuidText(const CUuuid& uuid);

/// The size of an entry in NVML's lists of processes.
std::size_t ProcessEntryBytes(const std::string& driver_release);

// These change no setting, need no privilege and throw nothing.

GpuProcesses ReadProcesses(const std::string& uuid);
std::vector<std::string> ReadThrottling(const std::string& uuid);
/// Such as "580.65.06"; empty where it cannot be read.
std::string DriverRelease();

}  // namespace kernelgate::internal
