#include "gpu/nvml.hpp"

#include <fmt/format.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <utility>

#include "gpu/shared_library.hpp"

namespace kernelgate::internal {
namespace {

// Declared here, as NVML comes with the driver but many toolkits lack its header.
using Handle = struct NvmlDevice*;

constexpr std::array<std::pair<std::uint64_t, const char*>, 5> kThrottleReasons = {{
    {0x04, "power limit"},
    {0x08, "hardware slowdown"},
    {0x20, "temperature"},
    {0x40, "overheating"},
    {0x80, "power brake"},
}};

class Nvml {
 public:
  Nvml() : library_("libnvidia-ml.so.1") {
    if (!library_.loaded()) throw Error(library_.problem());
    Call("nvmlInit_v2");
  }

  template <typename... Arguments>
  int Try(const char* function, Arguments... arguments) const {
    return library_.Require<int(Arguments...)>(function)(arguments...);
  }

  template <typename... Arguments>
  void Call(const char* function, Arguments... arguments) const {
    if (const int status = Try(function, arguments...); status != 0) {
      throw Error(fmt::format("{}: {}", function,
                              library_.Require<const char*(int)>("nvmlErrorString")(status)));
    }
  }

 private:
  SharedLibrary library_;
};

const Nvml& TheNvml() {
  static const auto& nvml = *new Nvml;  // Leaked: it is still used during exit.
  return nvml;
}

Handle Find(const Nvml& nvml, const std::string& text) {
  Handle device = nullptr;
  if (nvml.Try("nvmlDeviceGetHandleByUUID", ("GPU" + text).c_str(), &device) != 0) {
    nvml.Call("nvmlDeviceGetHandleByUUID", ("MIG" + text).c_str(), &device);
  }
  return device;
}

std::multiset<unsigned> ListProcesses(const char* function, Handle device) {
  static const std::size_t words = ProcessEntryBytes(DriverRelease()) / sizeof(unsigned);
  unsigned count = 1024;
  std::vector<unsigned> entries(count * words);  // Each starts with the process's id.
  TheNvml().Call(function, device, &count, entries.data());
  std::multiset<unsigned> ids;
  for (unsigned i = 0; i < count; ++i) ids.insert(entries[i * words]);
  return ids;
}

}  // namespace

std::string UuidText(const CUuuid& uuid) {
  std::string text;
  for (std::size_t i = 0; i < sizeof(uuid.bytes); ++i) {
    const bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
    text +=
        fmt::format("{}{:02x}", starts_group ? "-" : "", static_cast<unsigned char>(uuid.bytes[i]));
  }
  return text;
}

std::size_t ProcessEntryBytes(const std::string& driver_release) {
  // These drivers added a field without renaming the functions.
  const bool is_longer = strverscmp(driver_release.c_str(), "535.43") >= 0 &&
                         strverscmp(driver_release.c_str(), "535.87") < 0;
  return is_longer ? 32 : 24;
}

std::string DriverRelease() {
  std::array<char, 96> text{};
  try {
    TheNvml().Call("nvmlSystemGetDriverVersion", text.data(), static_cast<unsigned>(text.size()));
  } catch (const Error&) {
    return "";
  }
  return text.data();
}

GpuProcesses ReadProcesses(const std::string& uuid) {
  GpuProcesses holders;
  Handle device = nullptr;
  try {
    device = Find(TheNvml(), uuid);
    holders.processes = ListProcesses("nvmlDeviceGetComputeRunningProcesses_v3", device);
  } catch (const Error& error) {
    return {{}, {}, error.what()};
  }
  try {
    holders.mps_clients = ListProcesses("nvmlDeviceGetMPSComputeRunningProcesses_v3", device);
  } catch (const Error&) {
    // Many GPUs have no such list. If MPS is on, AddNeighbours then assumes other clients.
  }
  return holders;
}

std::vector<std::string> ReadThrottling(const std::string& uuid) {
  std::uint64_t reasons = 0;
  try {
    TheNvml().Call("nvmlDeviceGetCurrentClocksThrottleReasons", Find(TheNvml(), uuid), &reasons);
  } catch (const Error&) {
    // The SM clock, which we read ourselves, still shows it.
  }
  std::vector<std::string> found;
  for (const auto& [bit, reason] : kThrottleReasons) {
    if ((reasons & bit) != 0) found.emplace_back(reason);
  }
  return found;
}

}  // namespace kernelgate::internal
