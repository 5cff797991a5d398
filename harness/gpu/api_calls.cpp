#include "gpu/api_calls.hpp"

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "base/text.hpp"

namespace kernelgate::internal {
namespace {

bool IsAnyOf(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

// CUPTI passes a call's parameters as a struct. Those that we read are all eight bytes wide.
std::uint64_t Parameter(const void* parameters, std::size_t index) {
  std::uint64_t value = 0;
  std::memcpy(&value, static_cast<const char*>(parameters) + index * sizeof(value), sizeof(value));
  return value;
}

}  // namespace

std::string_view PlainName(std::string_view function) {
  return function.substr(0, function.find('_', function.find("cu")));
}

std::optional<CallKind> Classify(std::string_view function) {
  std::string_view name = PlainName(function);
  if (!StartsWith(name, "cu") && !StartsWith(name, "__cudaLaunch")) return std::nullopt;
  name.remove_prefix(name.find("cu") + (name.find("cuda") == std::string_view::npos ? 2 : 4));
  const auto has = [&](std::string_view part) { return Has(name, part); };

  if (name == "GraphLaunch") return CallKind::kGraphLaunch;
  if (StartsWith(name, "Launch")) return CallKind::kLaunch;
  if (StartsWith(name, "Memset")) return CallKind::kMemset;
  if (StartsWith(name, "Memcpy")) {
    if (has("Batch")) return CallKind::kBatchedCopy;
    return has("Async") ? CallKind::kAsyncCopy : CallKind::kBlockingCopy;
  }
  // Freeing memory waits for the device.
  if (has("Synchronize") ||
      IsAnyOf(name, {"MemFree", "MemFreeHost", "ArrayDestroy", "Free", "FreeHost", "FreeArray"})) {
    return CallKind::kWait;
  }
  if (IsAnyOf(name, {"MemAlloc", "MemAllocPitch", "MemAllocManaged", "MemAllocAsync",
                     "MemAllocFromPoolAsync", "MemCreate", "ArrayCreate", "Array3DCreate",
                     "MipmappedArrayCreate"}) ||
      (StartsWith(name, "Malloc") && name != "MallocHost")) {
    return CallKind::kAllocation;
  }
  return std::nullopt;
}

std::uint64_t AllocatedBytes(std::string_view plain_name, const void* parameters) {
  if (!StartsWith(plain_name, "cuMem")) return 0;
  if (plain_name != "cuMemAllocPitch") return Parameter(parameters, 1);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return *reinterpret_cast<const std::size_t*>(Parameter(parameters, 1)) * Parameter(parameters, 3);
}

bool FreesNothing(std::string_view plain_name, const void* parameters) {
  return StartsWith(plain_name, "cuMemFree") && Parameter(parameters, 0) == 0;
}

}  // namespace kernelgate::internal
