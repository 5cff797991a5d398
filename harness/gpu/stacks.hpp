#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "trace/records.hpp"

namespace kernelgate::internal {

inline constexpr int kDeepestStack = 64;
CallStack CaptureStack(int depth = kDeepestStack);

/// The path of the program or library that called CUDA.
std::string BinaryThatCalled(const CallStack& stack);

/// Whether it is one of NVIDIA's, the C or C++ library, or ours.
bool IsSystemLibrary(const std::filesystem::path& binary);

/// An interpreter's own frames mean more to its users than the machine's. See Embedding.
void NameCallersBy(std::string (*name_caller)());

/// Gives the call that is under way its stack, and the name that an interpreter has for its caller.
void NoteCaller(CallSite& site);

/// The innermost function that belongs neither to CUDA and its libraries nor to us, with its file
/// and line where the program has them; else nothing. The stub that launches `kernel` is passed
/// over too. Reading the symbols is slow the first time.
std::string DescribeCaller(const CallStack& stack, std::string_view kernel = "");

/// Names the callers of many sites, and describes each stack once.
class CallerNames {
 public:
  std::string Of(const CallSite& site, std::string_view kernel = "");

 private:
  std::map<CallStack, std::string> known_;
};

}  // namespace kernelgate::internal
