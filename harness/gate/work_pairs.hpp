#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gate/sides.hpp"

namespace kernelgate::internal {

/// A line of the old breakdown and its counterpart in the new. One of the two may be null.
struct WorkPair {
  const Work* before;
  const Work* after;
  std::string name;            ///< As it is shown.
  std::optional<Shift> shift;  ///< Of its time, where both sides have one.

  double old_time() const { return shift ? shift->from : before ? before->time.count() : 0; }
  double new_time() const { return shift ? shift->to : after ? after->time.count() : 0; }
};

/// Kernels pair by name. Of those that are left, two pair if they alone are instances of one
/// template that differ only in numbers, as tile<32> and tile<64> do.
std::vector<WorkPair> PairWork(const Sides& sides);

/// Apart from pairing, as that is slow and most rows have nothing to show.
void NamePairs(std::vector<WorkPair>& pairs);

}  // namespace kernelgate::internal
