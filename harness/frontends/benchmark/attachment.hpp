#pragma once

// Where kernelgate::attach reaches into this adapter.

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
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

/// Notices calls of PauseTiming, ResumeTiming and SetIterationTime that the linker did not
/// redirect, by what they change in the loop's timer.
struct TimerWatch {
  /// The library's ThreadTimer is in no public header. It holds two flags and five times.
  using Bytes = std::array<char, 6 * sizeof(double)>;

  const void* timer = nullptr;  ///< Null outside a loop that is measured.
  Bytes after_seen_call = {};
  bool changed_unseen = false;

  void BeforeSeenCall() {
    if (timer != nullptr && std::memcmp(timer, after_seen_call.data(), sizeof(Bytes)) != 0)
      changed_unseen = true;
  }
  void AfterSeenCall() {
    if (timer != nullptr) std::memcpy(after_seen_call.data(), timer, sizeof(Bytes));
  }
};

inline thread_local TimerWatch timer_watch;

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
