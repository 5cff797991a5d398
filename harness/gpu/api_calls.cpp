#include "gpu/api_calls.hpp"

#include <algorithm>
#include <cstddef>

#include "base/text.hpp"

namespace kernelgate::internal {
namespace {

bool IsAnyOf(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

bool IsPerThread(std::string_view function) { return Has(function, "_ptsz"); }

// The twins for per-thread default streams mean that stream by a null one.
CUstream Meant(CUstream stream, bool per_thread) {
  return stream == nullptr && per_thread ? CU_STREAM_PER_THREAD : stream;
}

template <bool kPerThread>
KernelLaunch ReadPlainLaunch(const void* parameters) {
  // How the parameters of cuLaunchKernel and cuLaunchCooperativeKernel begin.
  struct Plain {
    CUfunction kernel;
    Dim3 grid;
    Dim3 block;
    unsigned shared_bytes;
    CUstream stream;
  };
  const auto& plain = *static_cast<const Plain*>(parameters);
  return {plain.kernel, Meant(plain.stream, kPerThread), plain.grid};
}

template <bool kPerThread>
KernelLaunch ReadConfiguredLaunch(const void* parameters) {
  const auto* const config = PointerAt<const CUlaunchConfig*>(parameters, 0);
  if (config == nullptr) return {};
  return {PointerAt<CUfunction>(parameters, 1),
          Meant(config->hStream, kPerThread),
          {config->gridDimX, config->gridDimY, config->gridDimZ}};
}

bool IsOnHost(const Driver& driver, CUdeviceptr address) {
  unsigned type = CU_MEMORYTYPE_HOST;  // Where the driver does not know the address.
  driver.cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address);
  return type == CU_MEMORYTYPE_HOST;
}

template <typename Description>
bool IsHostToHost(const Driver& driver, const Description& copy) {
  const auto on_host = [&](CUmemorytype type, CUdeviceptr address) {
    return type == CU_MEMORYTYPE_HOST ||
           (type == CU_MEMORYTYPE_UNIFIED && IsOnHost(driver, address));
  };
  return on_host(copy.srcMemoryType, copy.srcDevice) && on_host(copy.dstMemoryType, copy.dstDevice);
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
  if (IsAnyOf(name, {"LaunchHostFunc", "StreamAddCallback", "StreamWaitValue32",
                     "StreamWaitValue64", "StreamBatchMemOp", "WaitExternalSemaphoresAsync"})) {
    return CallKind::kHostWork;
  }
  if (StartsWith(name, "Mem") && has("Prefetch")) return CallKind::kPrefetch;
  if (name == "MemFreeAsync") return CallKind::kPoolFree;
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
  if (StartsWith(name, "ModuleLoad") || IsAnyOf(name, {"ModuleUnload", "LibraryUnload"}))
    return CallKind::kModuleLoad;
  if (IsAnyOf(name, {"MemHostUnregister", "HostUnregister", "MipmappedArrayDestroy",
                     "FreeMipmappedArray", "CtxSetLimit", "DeviceSetLimit"})) {
    return CallKind::kHiddenWait;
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
  return *PointerAt<const std::size_t*>(parameters, 1) * Parameter(parameters, 3);
}

bool SkipsItsWait(std::string_view plain_name, const void* parameters) {
  if (plain_name == "cuCtxSetLimit")
    return *static_cast<const CUlimit*>(parameters) != CU_LIMIT_STACK_SIZE;
  return StartsWith(plain_name, "cuMemFree") && Parameter(parameters, 0) == 0;
}

bool WaitsToWorkOnHost(const Driver& driver, std::string_view function, const void* parameters) {
  const std::string_view name = PlainName(function);
  const bool is_async = Has(name, "Async");
  if (StartsWith(name, "cuMemset")) return !is_async && IsOnHost(driver, Parameter(parameters, 0));

  std::size_t stream_at = 1;
  bool on_host = false;
  if (IsAnyOf(name, {"cuMemcpy", "cuMemcpyAsync"})) {
    stream_at = 3;
    on_host = Parameter(parameters, 2) > 0 && IsOnHost(driver, Parameter(parameters, 0)) &&
              IsOnHost(driver, Parameter(parameters, 1));
  } else if (StartsWith(name, "cuMemcpy2D")) {
    on_host = IsHostToHost(driver, *PointerAt<const CUDA_MEMCPY2D*>(parameters, 0));
  } else if (IsAnyOf(name, {"cuMemcpy3D", "cuMemcpy3DAsync"})) {
    on_host = IsHostToHost(driver, *PointerAt<const CUDA_MEMCPY3D*>(parameters, 0));
  }
  return on_host && !(is_async && driver.IsCapturing(StreamAt(function, parameters, stream_at)));
}

LaunchReader LaunchReaderOf(std::string_view function) {
  const std::string_view name = PlainName(function);
  const bool per_thread = IsPerThread(function);
  if (IsAnyOf(name, {"cuLaunchKernel", "cuLaunchCooperativeKernel"}))
    return per_thread ? ReadPlainLaunch<true> : ReadPlainLaunch<false>;
  if (name == "cuLaunchKernelEx")
    return per_thread ? ReadConfiguredLaunch<true> : ReadConfiguredLaunch<false>;
  return nullptr;
}

CUstream StreamAt(std::string_view function, const void* parameters, std::size_t index) {
  return Meant(PointerAt<CUstream>(parameters, index), IsPerThread(function));
}

KernelFacts AskAbout(const Driver& driver, CUfunction kernel) {
  // A launch takes either a function or a kernel, and each has its own queries.
  constexpr CUfunction_attribute kLocal = CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES;
  int bytes = -1;
  const bool is_function = driver.cuFuncGetAttribute(&bytes, kLocal, kernel) == CUDA_SUCCESS;
  if (CUdevice device = 0; !is_function && driver.cuCtxGetDevice(&device) == CUDA_SUCCESS)
    driver.cuKernelGetAttribute(&bytes, kLocal, reinterpret_cast<CUkernel>(kernel), device);
  KernelFacts found{nullptr, bytes >= 0 ? static_cast<std::uint32_t>(bytes) : Resources::kUnknown};
  if (auto* const name_of = is_function ? driver.function_name : driver.kernel_name)
    name_of(&found.symbol, kernel);
  return found;
}

}  // namespace kernelgate::internal
