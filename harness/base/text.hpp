#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "kernelgate/detail/text.hpp"
#include "kernelgate/error.hpp"

namespace kernelgate::internal {

/// `*` matches any text and `?` one byte. Brackets are plain text, since names contain them.
bool MatchesGlob(std::string_view glob, std::string_view text);

std::string_view Trim(std::string_view text);
std::string Lower(std::string_view text);

/// Austin Appleby's MurmurHash64A. Baselines and limits hold its values, so it must never change.
std::uint64_t StableHash(std::string_view text);

inline bool Has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// An enum as text and back, given its names in the order of its values.

template <typename Enum, std::size_t Size>
const char* NameIn(const std::array<const char*, Size>& names, Enum value) {
  return names.at(static_cast<std::size_t>(value));
}

/// Throws Error.
template <typename Enum, std::size_t Size>
Enum ValueIn(const std::array<const char*, Size>& names, const std::string& name) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) throw Error("'" + name + "' is not a value that this version knows");
  return static_cast<Enum>(found - names.begin());
}

/// "a", "a and b", or "a, b, c and 2 more".
std::string ListOfFew(const std::vector<std::string>& names);

}  // namespace kernelgate::internal
