#pragma once

#include <cstdint>
#include <functional>
#include <random>
#include <vector>

#include "kernelgate/options.hpp"

namespace kernelgate::internal {

/// Which call left the output that is checked.
enum class AfterCall : std::uint8_t { kFirst, kTimed, kLast };

/// Runs the checks of Options::Verify. Throws a TypedError that fails the row.
void RequireRightOutput(const std::vector<std::function<bool()>>& checks, AfterCall call);

/// Picks the timed calls whose output is checked. Its steps are irregular, so that no body that
/// goes wrong in a cycle slips between them.
class CheckSchedule {
 public:
  /// Asked once after each timed call.
  bool IsDue();
  void AddCost(Seconds time) { spent_ += time; }
  /// On all checks so far.
  Seconds spent() const { return spent_; }

 private:
  std::minstd_rand random_;  // NOLINT(bugprone-random-generator-seed): runs should repeat.
  int calls_to_next_ = 1;
  int checked_ = 0;
  Seconds spent_{};
};

}  // namespace kernelgate::internal
