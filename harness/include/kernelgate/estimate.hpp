#pragma once

namespace kernelgate {

/// A measured value, and the interval that holds the truth. Where it is exact, all three are equal.
struct Estimate {
  double value = 0;
  double low = 0;
  double high = 0;
};

}  // namespace kernelgate
