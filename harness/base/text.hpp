#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kernelgate::internal {

/// A benchmark's name without the parts "iterations:1" and "manual_time".
std::string ShortBenchmarkName(std::string name);

/// `*` matches any text and `?` one byte. Brackets are plain text, since names contain them.
bool MatchesGlob(std::string_view glob, std::string_view text);

/// The candidate that `text` is most likely a misspelling of, if any is close.
std::optional<std::string> NearestName(std::string_view text,
                                       const std::vector<std::string>& candidates);

/// " Did you mean 'NAME'?", or nothing where no candidate is close.
std::string DidYouMean(std::string_view text, const std::vector<std::string>& candidates);

std::string_view Trim(std::string_view text);

inline bool Has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

inline bool StartsWith(std::string_view text, std::string_view prefix) {
  return text.substr(0, prefix.size()) == prefix;
}

}  // namespace kernelgate::internal
