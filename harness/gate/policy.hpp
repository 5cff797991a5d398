#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "gate/shift.hpp"
#include "result/limit.hpp"
#include "result/row.hpp"

namespace kernelgate::internal {

inline constexpr const char* kIgnoreInstructions =
    "If a kernel spins or races, give the row `ignore: [instructions]` in the limits file";

/// How one row is held against its baseline.
struct Terms {
  Tolerance tolerance;
  std::vector<Metric> requested;  ///< By rules.
  std::set<std::string> ignored;

  bool Ignores(const std::string& metric) const { return ignored.count(metric) > 0; }
  /// Whether no rule has taken the metric out of the default, by ignoring or requesting it.
  bool HoldsByDefault(const Metric& metric) const;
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

/// The counts and bytes that a comparison holds without a rule.
const std::vector<Metric>& CountsHeldByDefault();

/// The metric, and the others that ignoring it exempts: memcpy_count stands for h2d_count too.
std::set<std::string> CoveredBy(const Metric& ignored);

}  // namespace kernelgate::internal
