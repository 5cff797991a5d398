#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "trace/call_log.hpp"
#include "trace/sample.hpp"

namespace kernelgate::internal {

/// Where in an iteration a loop pauses its timer, as to the work that is timed.
enum class PausePlace : std::uint8_t { kAfter, kBefore, kWithin };

/// One run of a benchmark's own loop. Nothing marks where an iteration ends.
struct Pass {
  /// The first find the caches as the set-up left them, and may set things up themselves.
  static constexpr std::int64_t kLeadIterations = 2;

  std::int64_t iterations = 0;
  bool is_batched = false;  ///< Each turn of the loop makes several of them.
  PausePlace pause_place = PausePlace::kAfter;
  Batch batch;  ///< Its windows follow each other. Paused ones are Purpose::kUnmeasured.
  // How many windows had ended at each pause, and each time that it reported a time.
  std::vector<std::size_t> pauses;
  std::vector<std::size_t> reports;
  /// If every reported time came from events, theirs. Only the work between them counts.
  std::vector<EventSpan> spans;
};

/// The size of a pass. That of a loop's shortest holds all that the loop does only at first.
struct PassSize {
  std::int64_t iterations = 0;
  std::size_t calls = 0;  ///< Of CUDA's API, that count.
  Sample total;
};

/// How many kernels, copies and memsets were left out for being outside the events.
struct Untimed {
  std::size_t all = 0;
  std::size_t alike = 0;  ///< Of a kind and name that are also between the events.
};

struct Iterations {
  /// Empty where the iterations cannot be told apart.
  std::vector<Sample> samples;
  std::size_t fullest = 0;
  CallLog log;                ///< Of that sample, or else of the whole pass.
  std::vector<Sample> means;  ///< As from MeansOf.
  PassSize size;
  Untimed untimed;
  PausePlace pause_place = PausePlace::kAfter;  ///< Known from a pass of one iteration.
};

/// Tells the iterations of a traced pass apart: by its pauses or reports, or else by the calls that
/// repeat after those of the `shortest` pass. A batch gives one sample, its mean. Throws Error like
/// Attribute, and where a reported time may be of paused work.
Iterations SplitIntoIterations(const Pass& pass, const std::optional<PassSize>& shortest);

/// The host_time of each iteration of any pass, in seconds; or else only their mean.
std::vector<double> HostTimesOf(const Pass& pass);

}  // namespace kernelgate::internal
