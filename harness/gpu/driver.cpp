#include "gpu/driver.hpp"

#include <fmt/format.h>

#include "base/units.hpp"
#include "kernelgate/error.hpp"

namespace kernelgate::internal {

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
  // A driver that lacks memory reports all kinds of error.
  std::size_t free = 0;
  std::size_t total = 0;
  const bool is_known = cuMemGetInfo(&free, &total) == CUDA_SUCCESS;
  std::string advice = "Check the GPU and its driver with nvidia-smi.";
  if (result == CUDA_ERROR_OUT_OF_MEMORY || (is_known && free < kBytesForTracing)) {
    advice = is_known ? fmt::format("Only {} of GPU memory is free. Free some more.",
                                    Format({static_cast<double>(free), Unit::kBytes}))
                      : "Free some GPU memory.";
  }
  throw Error(fmt::format("Could not {}: {}. {}", purpose, Describe(result), advice));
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
