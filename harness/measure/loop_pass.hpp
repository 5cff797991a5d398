#pragma once

#include <set>
#include <string_view>
#include <vector>

#include "kernelgate/detail/session.hpp"
#include "measure/freed_memory.hpp"
#include "measure/gpu.hpp"
#include "measure/reported_times.hpp"
#include "trace/iterations.hpp"

namespace kernelgate::internal {

struct PassPlan {
  std::int64_t iterations;
  TraceMode mode;
  Scrutiny scrutiny = Scrutiny::kLean;
  std::set<std::string_view> timed_kernels = {};  ///< Each of their launches is timed by events.
  /// The loop starts once freed memory is cleared, or at once if that would take longer than this.
  Seconds longest_wait{};
};

struct WatchedPass : Pass {
  std::vector<Work> timed_launches;
  double sm_clock = 0;
  TimedSpans timed;           ///< From which EventScope chooses the `spans`.
  bool reads_events = false;  ///< Before it reports a time, whether or not that is theirs.
  Seconds waited{};           ///< Before the loop, for freed memory to be cleared.
  Seconds beside_clearing{};  ///< How much of that clearing was left when the loop began.

  /// The loop's wall time, with its pauses.
  Seconds length() const;
};

/// Runs a benchmark once, and watches only its loop. Throws GpuFault or Error.
WatchedPass WatchPass(Device& device, Tracer& tracer, FreedMemory& freed, const Loop& loop,
                      const PassPlan& plan);

}  // namespace kernelgate::internal
