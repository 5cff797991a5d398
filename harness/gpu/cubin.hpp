#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "trace/records.hpp"

namespace kernelgate::internal {

/// What a kernel's machine code tells, and CUPTI's records do not.
struct KernelCode {
  /// For each thread. Unknown where recursion or alloca leaves it open.
  std::uint32_t local_bytes = Resources::kUnknown;
  bool launches_work = false;
  std::uint64_t frame_bytes = 0;  ///< Of the functions in its section, each counted once.
};

/// By mangled name. Anything but a cubin gives none.
std::map<std::string_view, KernelCode> ReadCubin(std::string_view image);

}  // namespace kernelgate::internal
