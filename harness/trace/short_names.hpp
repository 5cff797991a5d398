#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "trace/sample.hpp"

namespace kernelgate::internal {

/// A kernel's plain name where that fits a line. A longer one loses its namespaces and then words,
/// and ends in a tag such as "#3fa9c1" that stands for all of it, so that no two are shown alike.
std::string DisplayName(std::string_view demangled);

/// The names for lines that are shown together, by their Label. A shortened one keeps the words in
/// which it differs from the others, and overloads keep their parameters.
std::map<std::string, std::string> DisplayNames(const std::vector<Work>& lines);

}  // namespace kernelgate::internal
