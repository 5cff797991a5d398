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

/// Set when a thread without a listener pauses, resumes or sets the timer.
inline std::atomic<bool> missed_timer_call = false;

/// Who to tell of a call of PauseTiming, ResumeTiming or SetIterationTime, if anyone. With
/// Threads(), one loop's timer says nothing of the others' work, so all of it must count.
inline LoopListener* ListenerOfTimerCall(const ::benchmark::State& state) {
  if (state.threads() > 1) return nullptr;
  if (loop_listener == nullptr) missed_timer_call.store(true, std::memory_order_relaxed);
  return loop_listener;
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
