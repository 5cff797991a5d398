#pragma once

// What the parts of a comparison share. Each looks at one aspect of two rows.

#include <cstdint>
#include <functional>
#include <string>

#include "result/row.hpp"

namespace kernelgate::internal {

/// A row and its baseline. Neither has a failure.
struct Sides {
  const Row& before;
  const Row& after;
  bool ran_in_turns;  ///< As under --against, so that both met the same conditions.
  const ObservationData& old_run = before.Typical();
  const ObservationData& new_run = after.Typical();
};

struct Finding {
  enum class Aspect : std::uint8_t {
    kTime,      ///< The Time column.
    kHostTime,  ///< Or span_time, wherever it is not the Time column.
    kWork,      ///< A count of which more is fine if the row gets faster.
    kStalls,    ///< A count of waits, allocations or pageable copies.
    kOther,
  };

  Change::Kind kind;
  std::string text = {};  ///< For kSame, only what noise may hide.
  bool wants_more_runs = false;
  Aspect aspect = Aspect::kOther;
  double moved_by = 0;        ///< Of a time.
  bool is_confirmed = false;  ///< By enough runs to know their noise.
  bool is_decisive = false;   ///< See Shift.
  bool is_noisy = false;
};

/// "5.1 us, was 4 us (+27%)".
std::string DescribeMove(Quantity now, double before);

/// "27%" for 0.27.
std::string InPercent(double share);

/// Gives `compare` the two extents of a metric, if every run of both sides has it.
Finding IfBothHave(const Metric& metric, const Sides& sides,
                   const std::function<Finding(Interval before, Interval after)>& compare);

}  // namespace kernelgate::internal
