#pragma once

#include <cstddef>
#include <vector>

#include "trace/records.hpp"

namespace kernelgate::internal {

/// The length of the union of intervals that come in any order, in bounded memory. It is exact
/// unless an interval arrives after `most_kept` later ones, and ends among them.
class BusyTime {
 public:
  explicit BusyTime(std::size_t most_kept = std::size_t{1} << 19U) : most_kept_(most_kept) {}

  void Add(Nanoseconds start, Nanoseconds end);

  Nanoseconds Total();
  Nanoseconds FirstStart();
  Nanoseconds LastEnd();
  /// At most so many periods, in order, outside which nothing ran.
  std::vector<Period> Outline(std::size_t most);

 private:
  // Old intervals are merged into stretches that are only partly busy.
  struct Stretch {
    Nanoseconds start;
    Nanoseconds end;
    Nanoseconds busy;
  };

  void Settle();
  void Coarsen();

  std::size_t most_kept_;
  std::vector<Stretch> stretches_;
  std::size_t settled_ = 0;  // So many at the front are sorted and do not overlap.
};

}  // namespace kernelgate::internal
