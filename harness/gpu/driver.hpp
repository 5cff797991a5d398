#pragma once

#include <cuda.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "gpu/shared_library.hpp"

namespace kernelgate::internal {

/// What CUPTI and our own kernels need on a device, with room to spare.
inline constexpr std::uint64_t kBytesForTracing = 64 << 20;

/// A message, if the current context has less than that. CUDA and CUPTI then fail in any way.
std::optional<std::string> LackOfGpuMemory();

/// The functions of the CUDA driver that we call.
struct Driver {
  SharedLibrary library;

  KERNELGATE_IMPORT(cuInit);
  KERNELGATE_IMPORT(cuDriverGetVersion);
  KERNELGATE_IMPORT(cuGetErrorName);
  KERNELGATE_IMPORT(cuGetErrorString);
  KERNELGATE_IMPORT(cuDeviceGetCount);
  KERNELGATE_IMPORT(cuDeviceGetName);
  KERNELGATE_IMPORT(cuDeviceGetAttribute);
  KERNELGATE_IMPORT(cuDeviceGetUuid_v2);
  KERNELGATE_IMPORT(cuDevicePrimaryCtxGetState);
  KERNELGATE_IMPORT(cuDevicePrimaryCtxRetain);
  KERNELGATE_IMPORT(cuDevicePrimaryCtxRelease);
  KERNELGATE_IMPORT(cuCtxGetCurrent);
  KERNELGATE_IMPORT(cuCtxSetCurrent);
  KERNELGATE_IMPORT(cuCtxGetDevice);
  KERNELGATE_IMPORT(cuCtxGetId);
  KERNELGATE_IMPORT(cuCtxSynchronize);
  KERNELGATE_IMPORT(cuModuleLoadData);
  KERNELGATE_IMPORT(cuModuleGetFunction);
  KERNELGATE_IMPORT(cuLaunchKernel);
  KERNELGATE_IMPORT(cuGraphGetNodes);
  KERNELGATE_IMPORT(cuGraphNodeGetType);
  KERNELGATE_IMPORT(cuGraphChildGraphNodeGetGraph);
  KERNELGATE_IMPORT(cuGraphMemAllocNodeGetParams);
  KERNELGATE_IMPORT(cuGraphMemFreeNodeGetParams);
  KERNELGATE_IMPORT(cuDeviceGetGraphMemAttribute);
  KERNELGATE_IMPORT(cuMemGetInfo);
  KERNELGATE_IMPORT(cuMemAlloc);
  KERNELGATE_IMPORT(cuMemHostAlloc);
  KERNELGATE_IMPORT(cuCtxGetLimit);
  KERNELGATE_IMPORT(cuStreamGetCtx);
  KERNELGATE_IMPORT(cuEventCreate);
  KERNELGATE_IMPORT(cuEventRecord);
  KERNELGATE_IMPORT(cuStreamIsCapturing);
  KERNELGATE_IMPORT(cuCtxResetPersistingL2Cache);
  KERNELGATE_IMPORT(cuPointerGetAttribute);
  KERNELGATE_IMPORT(cuFuncGetAttribute);
  KERNELGATE_IMPORT(cuKernelGetAttribute);

  // Null before CUDA 12.3.
  using GetName = CUresult(const char**, void*);
  GetName* const function_name = library.Find<GetName>("cuFuncGetName");
  GetName* const kernel_name = library.Find<GetName>("cuKernelGetName");

  // The names that newer headers give these two are missing from older drivers.
  using Dependencies = CUresult(CUgraphNode, CUgraphNode*, std::size_t*);
  Dependencies* const node_dependencies =
      library.Require<Dependencies>("cuGraphNodeGetDependencies");
  using ElapsedTime = CUresult(float*, CUevent, CUevent);
  ElapsedTime* const event_elapsed_time = library.Require<ElapsedTime>("cuEventElapsedTime");

  // Null before CUDA 12.5.
  using ContextEvent = CUresult(CUcontext, CUevent);
  ContextEvent* const context_record_event = library.Find<ContextEvent>("cuCtxRecordEvent");
  ContextEvent* const context_wait_event = library.Find<ContextEvent>("cuCtxWaitEvent");

  /// "CUDA_ERROR_ILLEGAL_ADDRESS (an illegal memory access was encountered)".
  std::string Describe(CUresult result) const;

  /// Throws an Error that says what could not be done, unless it succeeded.
  void Check(CUresult result, std::string_view purpose) const;

  int Attribute(CUdevice device, CUdevice_attribute attribute) const;

  /// True also where the driver will not say.
  bool IsCapturing(CUstream stream) const;

  /// The newest CUDA that the driver supports, such as "13.0".
  std::string Version() const;
};

}  // namespace kernelgate::internal
