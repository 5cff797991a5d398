#pragma once

#include <string>

#include "result/report.hpp"

namespace kernelgate::internal {

/// Chrome trace JSON: a process for each row, with a track for each stream and each depth of NVTX
/// ranges. A range reaches from the first to the last work that was launched in it.
std::string ChromeTrace(const Report& report);

}  // namespace kernelgate::internal
