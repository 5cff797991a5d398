#pragma once

#include "trace/records.hpp"

namespace kernelgate::internal {

/// The NVTX ranges that enclose this thread just now: those that any thread started, and then
/// those that this one pushed. Loading the library makes it the process's NVTX tool, unless
/// NVTX_INJECTION64_PATH already names another.
Ranges OpenRanges();

}  // namespace kernelgate::internal
