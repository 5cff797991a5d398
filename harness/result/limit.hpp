#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/glob_index.hpp"
#include "result/metrics.hpp"

namespace kernelgate::internal {

enum class Comparison : std::uint8_t { kLess, kAtMost, kEqual, kUnequal, kAtLeast, kGreater };

std::string_view Symbol(Comparison comparison);

/// `METRIC OP VALUE`.
struct Limit {
  std::string text;
  Metric metric;
  Comparison comparison;
  Quantity bound;
  bool has_unit;  ///< Whether the value was written with one.

  bool IsBound(double value) const;
  bool HoldsFor(double value) const;
};

/// Throws an Error that quotes the text.
Limit ParseLimit(std::string_view text);

std::vector<Limit> ParseLimits(const std::vector<std::string>& texts);

/// An entry of the limits file.
struct Rule {
  std::string match;
  std::string gpu = "*";
  std::vector<Limit> limits;
  std::optional<Quantity> tolerance;  ///< Against a baseline.
  std::vector<Metric> compare;        ///< Further metrics to hold against a baseline.
  std::vector<Metric> ignore = {};    ///< Metrics not to hold against it.
};

/// The rules of all limits files, in their order.
class Rules {
 public:
  explicit Rules(std::vector<Rule> rules = {});

  const std::vector<Rule>& all() const { return rules_; }
  /// Those whose `match` fits the name, whatever their `gpu`.
  std::vector<const Rule*> Naming(const std::string& name) const;
  /// A namesake also has a `label`, such as "Add#2", and gets the rules for either.
  std::vector<const Rule*> For(const std::string& name, std::string_view gpu,
                               const std::string& label = "") const;

 private:
  std::vector<Rule> rules_;
  GlobIndex index_;
};

}  // namespace kernelgate::internal
