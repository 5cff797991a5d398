#pragma once

#include <string>

#include "bench/yardstick/hostile/truth.hpp"

namespace yardstick::hostile {

/// What kernelgate made of one body.
struct Trial {
  /// A suspect is off by a time that also depends on the host's pace.
  enum class Outcome : std::uint8_t { kRight, kRefused, kSuspect, kWrong };

  BodyId id;
  Outcome outcome = Outcome::kRight;
  double gpu_uncertainty = 0;  ///< What it declares of gpu_time, as a share of that.
  bool host_is_near = false;   ///< Within 10% of the truth, without the help of its uncertainty.
  std::string detail = {};
};

/// Measures the body, and holds each metric against the truth.
Trial Try(const Truth& truth, const Bench& bench);

std::ostream& operator<<(std::ostream& out, const Trial& trial);
std::istream& operator>>(std::istream& in, Trial& trial);

}  // namespace yardstick::hostile
