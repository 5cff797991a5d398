#pragma once

// Loading the library makes it the process's NVTX tool, which feeds open_ranges.hpp.

#include <optional>
#include <string>

namespace kernelgate::internal {

/// If the environment names another tool, so that no range is seen: a message that says so.
std::optional<std::string> OtherNvtxTool();

}  // namespace kernelgate::internal
