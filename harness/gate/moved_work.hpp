#pragma once

#include <string>
#include <vector>

#include "gate/finding.hpp"

namespace kernelgate::internal {

/// A line of the breakdown that differs between two rows.
struct MovedWork {
  std::string text;
  double effect = 0;            ///< On its time, in seconds; 0 where that is within noise.
  bool amount_differs = false;  ///< It appeared, vanished, or has other calls or bytes.
};

/// A kernel that only changed its template arguments or parameters is one line.
std::vector<MovedWork> FindMovedWork(const Sides& sides);

}  // namespace kernelgate::internal
