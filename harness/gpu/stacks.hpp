#pragma once

#include <string>
#include <string_view>

#include "trace/records.hpp"

namespace kernelgate::internal {

CallStack CaptureStack();

/// An interpreter's own frames mean more to its users than the machine's. See Embedding.
void NameCallersBy(std::string (*name_caller)());

/// Gives the call that is under way its caller's name, or else its stack.
void NoteCaller(CallSite& site);

/// The innermost function that belongs neither to CUDA and its libraries nor to us, with its file
/// and line where the program has them; else nothing. The stub that launches `kernel` is passed
/// over too. Reading the symbols is slow the first time.
std::string DescribeCaller(const CallStack& stack, std::string_view kernel = "");

}  // namespace kernelgate::internal
