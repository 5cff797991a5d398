#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/units.hpp"

namespace kernelgate::internal {

/// How far a value may move unnoticed: by the larger of the two.
struct Tolerance {
  double share = 0.02;
  double seconds = 0.15e-6;

  /// A percentage replaces the share; a time replaces both.
  static Tolerance From(const std::optional<Quantity>& given);

  double Of(double value) const;
};

/// How a value moved from one set of runs to another. Up is worse.
struct Shift {
  enum class Kind : std::uint8_t { kNone, kDown, kUpWithinNoise, kUpWithClock, kUp };

  Kind kind = Kind::kNone;
  double from = 0;  ///< The medians.
  double to = 0;
  bool noise_measured = false;
  bool wants_more_runs = false;
};

/// Each side has a value for each process, and at least one. `clock_ratio` is the old SM clock
/// over the new.
Shift FindShift(const std::vector<double>& before, const std::vector<double>& after,
                Tolerance tolerance, double clock_ratio = 1);

}  // namespace kernelgate::internal
