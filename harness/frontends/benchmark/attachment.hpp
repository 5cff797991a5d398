#pragma once

// Where kernelgate::attach reaches into this adapter.

#include <atomic>
#include <optional>

#include "frontends/benchmark/library.hpp"
#include "frontends/benchmark/registry.hpp"
#include "kernelgate/detail/session.hpp"

namespace kernelgate::internal {

/// Measures the loop of a benchmark that has just given this run. Nothing where it does no GPU
/// work. Null unless the program is attached.
inline std::optional<CaseOutcome> (*measure_own_loop)(const Registered&, const Run&) = nullptr;

inline bool IsAttached() { return measure_own_loop != nullptr; }

/// Is told of this thread's loop over `state`, if not null.
inline thread_local LoopListener* loop_listener = nullptr;

/// Set when a thread without a listener pauses or resumes the timer.
inline std::atomic<bool> missed_pause = false;

/// Tells this thread's listener of a call of PauseTiming or ResumeTiming.
inline void AnnouncePause(void (LoopListener::*edge)()) {
  if (loop_listener != nullptr) {
    (loop_listener->*edge)();
  } else if (!missed_pause) {  // Writing each time would slow a benchmark with many threads.
    missed_pause = true;
  }
}

/// True while kernelgate drives Google Benchmark, whose functions must then be the real ones.
inline bool drives_library = false;

/// The reporters that the program gave to RunSpecifiedBenchmarks. Each may be null.
struct OwnReporters {
  ::benchmark::BenchmarkReporter* display = nullptr;
  ::benchmark::BenchmarkReporter* file = nullptr;
};

/// How far the session has got with benchmarks.
enum class Stage : std::uint8_t { kNotRun, kListed, kRun, kFinished };
inline Stage benchmarks_stage = Stage::kNotRun;

/// Lists or runs the benchmarks that the filter chooses, and leaves the session unfinished. Returns
/// their number. Throws Error.
std::size_t ListOrRun(Session& session, const std::string& filter, const OwnReporters& reporters);

}  // namespace kernelgate::internal
