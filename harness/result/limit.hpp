#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.hpp"

namespace kernelgate::internal {

enum class Comparison : std::uint8_t { kLess, kAtMost, kEqual, kUnequal, kAtLeast, kGreater };

std::string_view Symbol(Comparison comparison);

/// `METRIC OP VALUE`. The metric may be a counter that only the finished row knows.
struct Limit {
  std::string text;
  std::string metric;
  Comparison comparison = Comparison::kAtMost;
  Quantity bound;

  bool HoldsFor(double value) const;
};

/// Nothing for a name that can only be a counter of the benchmark's own.
std::optional<Unit> KnownUnit(std::string_view metric);

/// Throws an Error that quotes the text.
Limit ParseLimit(std::string_view text);

std::vector<Limit> ParseLimits(const std::vector<std::string>& texts);

/// An entry of the limits file.
struct Rule {
  std::string match;
  std::string gpu = "*";
  std::vector<Limit> limits;
  std::optional<Quantity> tolerance;  ///< Against a baseline.
  std::vector<std::string> compare;   ///< Further metrics to hold against a baseline.
  bool ignore_instructions = false;
};

}  // namespace kernelgate::internal
