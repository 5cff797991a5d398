#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gate/shift.hpp"
#include "result/limit.hpp"
#include "result/row.hpp"

namespace kernelgate::internal {

inline constexpr Tolerance kInstructionTolerance = {0.005, 0};
inline constexpr const char* kIgnoreInstructions =
    "If a kernel spins or races, give the row `ignore: [instructions]` in the limits file";

/// How one row is held against its baseline.
struct Terms {
  Tolerance tolerance;
  std::vector<Metric> requested;  ///< By rules, besides what is always compared.
  bool compares_instructions;
};

/// What may change against a baseline.
struct Policy {
  /// Which rows of the baseline fail by not being measured.
  enum class Missing : std::uint8_t { kAll, kOfCasesThatRan, kNone };

  std::optional<Quantity> tolerance;  ///< Where no rule gives one.
  Rules rules{};
  std::vector<std::string> accept;  ///< Globs on labels.
  Missing missing = Missing::kAll;

  Terms TermsFor(const Row& row) const;
  bool Accepts(const std::string& label) const;
};

/// The counts and bytes of GPU work, which every comparison holds exactly.
const std::vector<Metric>& AlwaysCompared();

}  // namespace kernelgate::internal
