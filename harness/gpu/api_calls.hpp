#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

#include "gpu/driver.hpp"
#include "trace/records.hpp"

namespace kernelgate::internal {

/// More than the id that CUPTI gives any function.
inline constexpr unsigned kBeyondAnyCallback = 2048;

/// CUPTI passes a call's parameters as a struct. Those before the ones that we read are all eight
/// bytes wide.
template <typename Value = std::uint64_t>
Value Parameter(const void* parameters, std::size_t index) {
  Value value{};
  std::memcpy(&value, static_cast<const char*>(parameters) + index * sizeof(std::uint64_t),
              sizeof(Value));
  return value;
}

template <typename Pointer>
Pointer PointerAt(const void* parameters, std::size_t index) {
  return static_cast<Pointer>(Parameter<void*>(parameters, index));
}

/// What a function of the driver or the runtime does, by its name; nothing for most.
std::optional<CallKind> Classify(std::string_view function);

/// A function's name as users write it: without the tails of its versioned and per-thread twins.
std::string_view PlainName(std::string_view function);

/// The size that a successful allocation of the driver asked for; 0 for a CUDA array.
std::uint64_t AllocatedBytes(std::string_view plain_name, const void* parameters);

/// Whether a function that can wait did not, as with cudaFree(nullptr).
bool SkipsItsWait(std::string_view plain_name, const void* parameters);

/// Whether a copy or memset of the driver's touches only host memory, and so waits for its stream.
bool WaitsToWorkOnHost(const Driver& driver, std::string_view function, const void* parameters);

struct KernelLaunch {
  CUfunction kernel;  ///< Null where the call names none.
  CUstream stream;
  Dim3 grid;
};

/// Reads the parameters of one of the driver's functions that launch a kernel.
using LaunchReader = KernelLaunch (*)(const void* parameters);

/// Null for any other function.
LaunchReader LaunchReaderOf(std::string_view function);

/// The stream that a parameter means.
CUstream StreamAt(std::string_view function, const void* parameters, std::size_t index);

struct KernelFacts {
  const char* symbol;  ///< Null where the driver is too old to say.
  std::uint32_t local_bytes;
};

/// For a kernel that was launched in the current context.
KernelFacts AskAbout(const Driver& driver, CUfunction kernel);

}  // namespace kernelgate::internal
