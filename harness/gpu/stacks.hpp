#pragma once

#include <string>
#include <string_view>

#include "trace/records.hpp"

namespace kernelgate::internal {

CallStack CaptureStack();

/// The innermost function that belongs neither to CUDA and its libraries nor to us, with its file
/// and line where the program has them; else nothing. The stub that launches `kernel` is passed
/// over too. Reading the symbols is slow the first time.
std::string DescribeCaller(const CallStack& stack, std::string_view kernel = "");

}  // namespace kernelgate::internal
