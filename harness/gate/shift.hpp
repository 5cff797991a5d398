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

// Work that lands in one of two modes in each process is in the slower one three times running
// once in eight, but ten times running once in 1,024.
inline constexpr std::size_t kRunsToConfirm = 10;
inline constexpr std::size_t kRunsForNoise = 3;

/// How a value moved from one set of runs to another. Up is worse.
struct Shift {
  enum class Kind : std::uint8_t { kNone, kDown, kUpWithinNoise, kUpWithClock, kUp };

  Kind kind = Kind::kNone;
  double from = 0;  ///< The medians.
  double to = 0;
  bool noise_measured = false;
  bool wants_more_runs = false;
  bool is_decisive = false;          ///< The rise is so large that further runs are not needed.
  bool is_up_for_the_clock = false;  ///< No change, but a quicker machine should have shown a fall.
  /// The smallest rise that would have been caught, where noise makes that exceed the tolerance.
  std::optional<double> blurred_to;
};

/// Each side has a value for each process, and at least one. `clock_ratio` is the factor by which
/// the machine's own pace may have moved the value, such as the old SM clock over the new.
Shift FindShift(const std::vector<double>& before, const std::vector<double>& after,
                Tolerance tolerance, double clock_ratio = 1);

}  // namespace kernelgate::internal
