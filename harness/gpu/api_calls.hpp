#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "trace/records.hpp"

namespace kernelgate::internal {

/// What a function of the driver or the runtime does, by its name; nothing for most.
std::optional<CallKind> Classify(std::string_view function);

/// A function's name as users write it: without the tails of its versioned and per-thread twins.
std::string_view PlainName(std::string_view function);

/// The size that a successful allocation of the driver asked for; 0 for a CUDA array.
std::uint64_t AllocatedBytes(std::string_view plain_name, const void* parameters);

/// Whether it is a call such as cudaFree(nullptr), which waits for nothing.
bool FreesNothing(std::string_view plain_name, const void* parameters);

}  // namespace kernelgate::internal
