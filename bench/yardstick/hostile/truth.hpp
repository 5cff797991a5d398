#pragma once

#include <iosfwd>

#include "bench/yardstick/hostile/body.hpp"

namespace yardstick::hostile {

/// In microseconds.
struct Range {
  double low = 0;
  double high = 0;
};

/// What a body's calls took in a process that never attached, from the first quartile to the third.
/// Of a cycle, it is their mean.
struct Truth {
  BodyId id;
  Range busy;  ///< By the kernels' own stamps, as is the span.
  Range span;
  Range wall;
};

Truth FindTruth(BodyId id, const Bench& bench);

std::ostream& operator<<(std::ostream& out, const Truth& truth);
std::istream& operator>>(std::istream& in, Truth& truth);

}  // namespace yardstick::hostile
