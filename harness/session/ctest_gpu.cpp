#include "session/ctest_gpu.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <vector>

#include "base/files.hpp"
#include "kernelgate/error.hpp"

namespace kernelgate::internal {
namespace {

constexpr const char* kLocks = "KERNELGATE_CTEST_LOCKS";
constexpr const char* kVisible = "CUDA_VISIBLE_DEVICES";

// CTest's "id:1,slots:1" counts among the GPUs that are visible.
std::size_t AssignedOrdinal() {
  const char* const group = std::getenv("CTEST_RESOURCE_GROUP_0_GPUS");
  const std::string text = group != nullptr ? group : "id:0,";
  std::size_t ordinal = 0;
  const auto [rest, status] = std::from_chars(text.data() + std::min<std::size_t>(3, text.size()),
                                              text.data() + text.size(), ordinal);
  if (status != std::errc() || *rest != ',') {
    throw Error(fmt::format(
        "CTest assigned the GPU '{}'. Number the gpus of its resource file from 0.", text));
  }
  return ordinal;
}

std::string DeviceAt(std::size_t ordinal) {
  const char* const visible = std::getenv(kVisible);
  if (visible == nullptr) return std::to_string(ordinal);
  std::vector<std::string> devices;
  std::istringstream list(visible);
  for (std::string device; std::getline(list, device, ',');) devices.push_back(device);
  if (ordinal < devices.size()) return devices[ordinal];
  throw Error(
      fmt::format("CTest assigned GPU {}, but {}={} shows fewer. Take it out of the resource file.",
                  ordinal, kVisible, visible));
}

}  // namespace

void ClaimCTestGpu() {
  const char* const locks = std::getenv(kLocks);
  if (locks == nullptr) return;
  const std::size_t ordinal = AssignedOrdinal();
  const std::filesystem::path file =
      std::filesystem::path(locks) / fmt::format("gpu{}.lock", ordinal);
  unsetenv(kLocks);  // Our children share the GPU that we hold.
  setenv(kVisible, DeviceAt(ordinal).c_str(), 1);
  // A resource file of the user's may give a GPU many slots, and so many tests at once.
  std::ofstream(file, std::ios::app).close();
  static const FileLock lock(file);
}

}  // namespace kernelgate::internal
