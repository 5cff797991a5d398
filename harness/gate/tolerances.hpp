#pragma once

#include <algorithm>
#include <cmath>

namespace kernelgate::internal {

/// How far a value may rise unnoticed: by the larger of the two.
struct Tolerance {
  double share = 0;
  double amount = 0;  ///< In the metric's unit.

  double Of(double value) const { return std::max(share * std::abs(value), amount); }
};

inline constexpr Tolerance kToleranceOfTime = {0.02, 0.15e-6};
inline constexpr Tolerance kToleranceOfHostTime = {0.1, 20e-6};
inline constexpr Tolerance kToleranceOfKernel = {0.1, 2e-6};
inline constexpr Tolerance kToleranceOfPeak = {0.05, 1 << 20};
inline constexpr Tolerance kToleranceOfInstructions = {0.005, 0};
/// A steady count has none.
inline constexpr Tolerance kToleranceOfVaryingCount = {0.25, 0.1};

}  // namespace kernelgate::internal
