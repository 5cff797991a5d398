#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gate/series.hpp"
#include "gate/shift.hpp"
#include "result/limit.hpp"

namespace kernelgate::internal {

inline constexpr Tolerance kInstructionTolerance = {0.005, 0};
inline constexpr const char* kIgnoreInstructions =
    "If a kernel spins or races, give the row `ignore: [instructions]` in the limits file";

/// What may change against a baseline.
struct Policy {
  std::optional<Quantity> tolerance;  ///< Where no rule gives one.
  std::vector<Rule> rules;
  std::vector<std::string> accept;  ///< Globs on names.
  bool ignore_missing = false;

  Tolerance ToleranceFor(const Series& series) const;
  bool ComparesInstructions(const Series& series) const;
  bool Accepts(const std::string& name) const;
};

/// Judges the time, the counts and any further metrics of one benchmark against its baseline.
Change ComparePair(const Series& before, const Series& after, const Policy& policy);

/// A change that has only its name.
Change ChangeOf(const Series& series, Change::Kind kind);

/// The counts and bytes of GPU work, which compare exactly.
const std::vector<std::string>& WorkMetrics();

}  // namespace kernelgate::internal
