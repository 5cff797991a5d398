#include "gpu/driver.hpp"

#include <fmt/format.h>

#include "base/units.hpp"
#include "kernelgate/error.hpp"

namespace kernelgate::internal {

std::optional<std::string> LackOfGpuMemory() {
  const SharedLibrary library("libcuda.so.1", SharedLibrary::Load::kNever);
  std::size_t free = 0;
  std::size_t total = 0;
  if (!library.loaded() ||
      library.Require<decltype(cuMemGetInfo)>("cuMemGetInfo_v2")(&free, &total) != CUDA_SUCCESS ||
      free >= kBytesForTracing)
    return std::nullopt;
  return fmt::format("Only {} of GPU memory is free. Free some more.",
                     Format({static_cast<double>(free), Unit::kBytes}));
}

std::string Driver::Describe(CUresult result) const {
  const char* name = nullptr;
  const char* text = nullptr;
  if (cuGetErrorName(result, &name) != CUDA_SUCCESS ||
      cuGetErrorString(result, &text) != CUDA_SUCCESS) {
    return fmt::format("CUDA error {}", static_cast<int>(result));
  }
  return fmt::format("{} ({})", name, text);
}

void Driver::Check(CUresult result, std::string_view purpose) const {
  if (result == CUDA_SUCCESS) return;
  const char* const advice = result == CUDA_ERROR_OUT_OF_MEMORY
                                 ? "Free some GPU memory."
                                 : "Check the GPU and its driver with nvidia-smi.";
  throw Error(fmt::format("Could not {}: {}. {}", purpose, Describe(result),
                          LackOfGpuMemory().value_or(advice)));
}

int Driver::Attribute(CUdevice device, CUdevice_attribute attribute) const {
  int value = 0;
  Check(cuDeviceGetAttribute(&value, attribute, device), "read the GPU's properties");
  return value;
}

bool Driver::IsCapturing(CUstream stream) const {
  CUstreamCaptureStatus status{};
  return cuStreamIsCapturing(stream, &status) != CUDA_SUCCESS ||
         status != CU_STREAM_CAPTURE_STATUS_NONE;
}

std::string Driver::Version() const {
  int version = 0;
  cuDriverGetVersion(&version);
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

}  // namespace kernelgate::internal
