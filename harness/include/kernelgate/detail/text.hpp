#pragma once

// The text functions that the frontends share with the core.

#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

namespace kernelgate::internal {

inline bool StartsWith(std::string_view text, std::string_view prefix) {
  return text.substr(0, prefix.size()) == prefix;
}

/// " Did you mean 'NAME'?", or an empty string where no candidate is close.
std::string DidYouMean(std::string_view text, const std::vector<std::string>& candidates);

/// A benchmark's name without the parts "iterations:1" and "manual_time".
std::string ShortBenchmarkName(std::string name);

/// Whether the stream goes to a terminal, and NO_COLOR is not set.
bool WantsColour(const std::ostream& out);

}  // namespace kernelgate::internal
