#pragma once

#include <optional>
#include <string>

#include "measure/loop_pass.hpp"

namespace kernelgate::internal {

/// Decides, over all passes of a loop that reads CUDA events, which of its work counts.
class EventScope {
 public:
  /// Sets the spans of a pass, by what it and the earlier ones have shown.
  void Apply(WatchedPass& pass);

  /// As SplitIntoIterations, for a traced pass. The first call must be for the shortest pass.
  Iterations Split(WatchedPass& pass);

  /// Whether a pass has overturned the scope of earlier ones, since this was last asked.
  bool TakeChange();

  bool is_narrowed() const { return is_narrowed_; }

  /// Tells the user what was counted, if the loop reads events.
  std::optional<std::string> Note() const;

 private:
  struct Shortest {
    PassSize size;
    std::size_t reports;
    std::size_t spans;
    Untimed untimed;
  };

  static bool SkipsIterations(const WatchedPass& pass, const Iterations& found,
                              const Shortest& shortest);

  std::optional<Shortest> shortest_;
  bool is_narrowed_ = false;
  bool ignores_events_ = false;
  bool skips_iterations_ = false;
  bool reports_slowest_ = true;  // Until a pass shows otherwise.
  bool counts_other_streams_ = false;
  bool has_changed_ = false;
};

}  // namespace kernelgate::internal
