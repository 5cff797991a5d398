#include "gpu/failed_calls.hpp"

#include <driver_types.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "base/text.hpp"
#include "trace/kernel_names.hpp"
#include "trace/short_names.hpp"

namespace kernelgate::internal {
namespace {

// The runtime and the driver share their other codes.
std::string DescribeCode(const Driver& driver, int code) {
  switch (code) {
    case cudaErrorInvalidConfiguration:
      return "cudaErrorInvalidConfiguration";
    case cudaErrorInvalidDeviceFunction:
      return "cudaErrorInvalidDeviceFunction";
    case cudaErrorInvalidMemcpyDirection:
      return "cudaErrorInvalidMemcpyDirection";
    case cudaErrorInvalidPitchValue:
      return "cudaErrorInvalidPitchValue";
    case cudaErrorInvalidSymbol:
      return "cudaErrorInvalidSymbol";
    default:
      return driver.Describe(static_cast<CUresult>(code));
  }
}

std::string_view NextStep(std::string_view function, int code) {
  if (code == cudaErrorNoKernelImageForDevice || code == cudaErrorInvalidDeviceFunction ||
      code == cudaErrorUnsupportedPtxVersion) {
    return "Compile the kernel for this GPU, as with -DCMAKE_CUDA_ARCHITECTURES=native.";
  }
  if (!Has(function, "Launch")) return "Check its pointers, size and stream.";
  if (code == cudaErrorInvalidResourceHandle) {
    return "Check that it launches a kernel or graph, on a live stream of this GPU.";
  }
  return "Check its grid, block, shared memory and stream.";
}

}  // namespace

void FailedCalls::Add(CUpti_CallbackDomain domain, const CUpti_CallbackData& call, int code) {
  const std::lock_guard lock(mutex_);
  // A runtime call returns after the driver call that it made, and is the one that the user wrote.
  const bool wraps_first =
      first_ && domain == CUPTI_CB_DOMAIN_RUNTIME_API && first_->correlation == call.correlationId;
  if (first_ && !wraps_first) return;
  // CUPTI reads the symbol through the kernel's handle, so a bad one gives a wild pointer.
  const bool has_symbol = Has(call.functionName, "LaunchKernel") && call.symbolName != nullptr &&
                          code != cudaErrorInvalidResourceHandle;
  first_ = {call.correlationId, call.functionName, has_symbol ? call.symbolName : "", code};
}

bool IsFatalToContext(int code) {
  // Older headers lack the names of the first two.
  constexpr int kContained = 226;
  constexpr int kTensorMemoryLeak = 721;
  constexpr std::array<int, 12> kFatal = {kContained,
                                          kTensorMemoryLeak,
                                          CUDA_ERROR_EXTERNAL_DEVICE,
                                          CUDA_ERROR_ILLEGAL_ADDRESS,
                                          CUDA_ERROR_LAUNCH_TIMEOUT,
                                          CUDA_ERROR_ASSERT,
                                          CUDA_ERROR_HARDWARE_STACK_ERROR,
                                          CUDA_ERROR_ILLEGAL_INSTRUCTION,
                                          CUDA_ERROR_MISALIGNED_ADDRESS,
                                          CUDA_ERROR_INVALID_ADDRESS_SPACE,
                                          CUDA_ERROR_INVALID_PC,
                                          CUDA_ERROR_LAUNCH_FAILED};
  return std::find(kFatal.begin(), kFatal.end(), code) != kFatal.end();
}

void FailedCalls::NoteFault(int code) {
  if (IsFatalToContext(code)) fault_ = static_cast<CUresult>(code);
}

std::optional<std::string> FailedCalls::Fault() const {
  if (fault_ == CUDA_SUCCESS) return std::nullopt;
  return driver_.Describe(fault_);
}

std::optional<std::string> FailedCalls::Take() {
  std::unique_lock lock(mutex_);
  const std::optional<Failure> failure = std::exchange(first_, std::nullopt);
  lock.unlock();
  if (!failure) return std::nullopt;
  const std::string call =
      failure->symbol.empty()
          ? failure->function
          : fmt::format("The launch of {}", DisplayName(InternKernelName(failure->symbol)));
  return fmt::format("{} failed with {}, so its work is missing. {}", call,
                     DescribeCode(driver_, failure->code),
                     NextStep(failure->function, failure->code));
}

}  // namespace kernelgate::internal
