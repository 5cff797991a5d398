#pragma once

// The gate's one rule: from the runs of two sides to an interval for the change, and its verdict.

#include <array>
#include <cstdint>
#include <vector>

#include "gate/tolerances.hpp"
#include "result/report.hpp"

namespace kernelgate::internal {

/// After so many runs, a row is looked at.
inline constexpr std::array<std::size_t, 6> kLooks = {3, 5, 10, 15, 20, 30};
/// Fewer runs tell little of their own noise.
inline constexpr std::size_t kRunsForNoise = kLooks.front();

/// How the runs came about.
enum class Design : std::uint8_t {
  kInTurns,        ///< Old and new run in pairs, for as long as a row is open.
  kAgainstStored,  ///< Only the new side does.
  kAllStored,      ///< No run can be added.
};

/// One metric on both sides. Up is worse.
struct MetricRuns {
  enum class Kind : std::uint8_t {
    kCount,  ///< Repeats exactly, or nearly so.
    kLevel,  ///< Is the average of many calls.
    kRough,  ///< Tells nothing unless its noise is known.
  };

  Kind kind;
  Tolerance tolerance;
  std::vector<double> before;  ///< A value for each process, in their order, and at least one.
  std::vector<double> after;
  Interval widening = {0, 0};    ///< What is added to each end of the interval.
  bool skips_first_run = false;  ///< Where it holds compiling, and enough others remain.
};

struct Shift {
  Change::Kind kind = Change::Kind::kSame;  ///< Same, better, unsure or regressed.
  double from = 0;                          ///< The means.
  double to = 0;
  double allowed = 0;
  Interval change = {0, 0};  ///< At 95%, and widened.
  double noise = 0;          ///< Half its width before that.
  bool knows_noise = false;
  bool wants_more_runs = false;
  bool may_prove_better = false;  ///< With more runs, though the row does not need them to pass.

  double rise() const { return to - from; }
  bool IsClearlyWorse() const { return change.low > allowed; }
};

Shift FindShift(const MetricRuns& values, Design design);

}  // namespace kernelgate::internal
