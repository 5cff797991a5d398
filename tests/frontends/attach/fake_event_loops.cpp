// The benchmarks of the fake suite that time themselves by events.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "tests/frontends/attach/fake_suite.hpp"

namespace {

using namespace std::chrono_literals;
using benchmark::State;
using fake_suite::gpu;
using fake_suite::Work;
using kernelgate::internal::FakeGpu;

// With an argument of 1, the time that it reports is not that of its events.
void Events(State& state) {
  for ([[maybe_unused]] auto iteration : state) {
    gpu->Memset(1 << 20, 30us);
    const FakeGpu::Event start = gpu->RecordEvent();
    Work();
    const double time = gpu->Between(start, gpu->RecordEvent()).count();
    state.SetIterationTime(state.range(0) == 0 ? time : 1e-3);
  }
}
BENCHMARK(Events)->Arg(0)->Arg(1)->UseManualTime()->Iterations(500);

// Every third time, both phases together take a whole multiple of the one that it reports.
void Phases(State& state) {
  int done = 0;
  for ([[maybe_unused]] auto iteration : state) {
    const FakeGpu::Event first = gpu->RecordEvent();
    gpu->Memset(8, 40us + ++done % 3 * 1us);
    const FakeGpu::Event start = gpu->RecordEvent();
    Work();
    const FakeGpu::Event stop = gpu->RecordEvent();
    const auto time = gpu->Between(start, stop);
    gpu->Between(first, start);
    state.SetIterationTime(time.count() / static_cast<double>(state.range(0)));
  }
  state.SetItemsProcessed(state.iterations());
}
BENCHMARK(Phases)->Arg(1)->Arg(4)->UseManualTime()->Iterations(500);

// By the argument, it reports from the sixth iteration on, in every tenth, only in the last, or
// only in the first hundred.
void Skipping(State& state) {
  std::int64_t done = 0;
  for ([[maybe_unused]] auto iteration : state) {
    gpu->Memset(1 << 20, 30us);
    const FakeGpu::Event start = gpu->RecordEvent();
    Work();
    const FakeGpu::Event stop = gpu->RecordEvent();
    const std::array reports = {done >= 5, done % 10 == 0, done + 1 == state.max_iterations,
                                done < 100};
    if (reports.at(static_cast<std::size_t>(state.range(0))))
      state.SetIterationTime(gpu->Between(start, stop).count());
    ++done;
  }
}
BENCHMARK(Skipping)->DenseRange(0, 3)->UseManualTime()->Iterations(500);

// Every second iteration undoes the one before, and is not timed.
void Undoing(State& state) {
  int done = 0;
  for ([[maybe_unused]] auto iteration : state) {
    const FakeGpu::Event start = gpu->RecordEvent();
    const bool is_timed = done++ % 2 == 0;
    gpu->Launch(is_timed ? "insert" : "erase", 100us);
    if (is_timed) state.SetIterationTime(gpu->Between(start, gpu->RecordEvent()).count());
  }
}
BENCHMARK(Undoing)->UseManualTime()->Iterations(500);

// It reports the time of the iteration before.
void Lagging(State& state) {
  std::optional<std::pair<FakeGpu::Event, FakeGpu::Event>> before;
  for ([[maybe_unused]] auto iteration : state) {
    if (before) state.SetIterationTime(gpu->Between(before->first, before->second).count());
    const FakeGpu::Event start = gpu->RecordEvent();
    Work();
    before = {start, gpu->RecordEvent()};
  }
}
BENCHMARK(Lagging)->UseManualTime()->Iterations(500);

// It reports once, the sum of a pair of events for each so many iterations.
void OneReport(State& state) {
  while (state.KeepRunningBatch(state.max_iterations)) {
    double time = 0;
    for (std::int64_t left = state.max_iterations; left > 0; left -= state.range(0)) {
      gpu->Memset(1 << 20, 30us);
      const FakeGpu::Event start = gpu->RecordEvent();
      for (std::int64_t i = 0; i < std::min(left, state.range(0)); ++i) Work();
      time += gpu->Between(start, gpu->RecordEvent()).count();
    }
    state.SetIterationTime(time);
  }
}
BENCHMARK(OneReport)->Arg(1)->Arg(10)->Arg(500)->UseManualTime()->Iterations(500);

// One pair of events and one report for each ten iterations. With an argument of 1, each has a
// memset beside the flush, and there is only one report. With 2 or 3, each pauses and idles; with
// 3, one in ten has five memsets.
void Groups(State& state) {
  const bool reports_once = state.range(0) == 1;
  std::int64_t done = 0;
  double time = 0;
  FakeGpu::Event start{};
  for ([[maybe_unused]] auto iteration : state) {
    if (done % 10 == 0) {
      gpu->Memset(1 << 26, 300us);
      start = gpu->RecordEvent();
    }
    if (reports_once) gpu->Memset(4, 1us);
    Work();
    for (int i = 0; state.range(0) == 3 && done % 10 == 7 && i < 5; ++i) gpu->Memset(4, 1us);
    if (state.range(0) >= 2) {
      gpu->Sleep(200us);
      state.PauseTiming();
      state.ResumeTiming();
    }
    const bool is_last = ++done == state.max_iterations;
    if (done % 10 != 0 && !is_last) continue;
    time += gpu->Between(start, gpu->RecordEvent()).count();
    if (is_last || !reports_once) state.SetIterationTime(std::exchange(time, 0));
  }
}
BENCHMARK(Groups)->DenseRange(0, 3)->UseManualTime()->Iterations(500);

// Each stream has a pair of events over four paused iterations, so there are as many pairs as
// iterations.
void GroupsOnStreams(State& state) {
  constexpr std::uint32_t kStreams = 4;
  std::array<FakeGpu::Event, kStreams> starts{};
  std::int64_t done = 0;
  for ([[maybe_unused]] auto iteration : state) {
    for (std::uint32_t i = 0; i < kStreams; ++i) {
      if (done % kStreams == 0) starts.at(i) = gpu->RecordEvent(2 + i);
      gpu->Launch("work", 20us, {0, 2 + i});
    }
    state.PauseTiming();
    state.ResumeTiming();
    const bool is_last = ++done == state.max_iterations;
    if (done % kStreams != 0 && !is_last) continue;
    double time = 0;
    for (std::uint32_t i = 0; i < kStreams; ++i)
      time += gpu->Between(starts.at(i), gpu->RecordEvent(2 + i)).count();
    state.SetIterationTime(time);
  }
}
BENCHMARK(GroupsOnStreams)->UseManualTime()->Iterations(500);

// Eight of the ten iterations between a pair of events have a gap, so most outlast their mean.
void GroupsWithGaps(State& state) {
  std::int64_t done = 0;
  FakeGpu::Event start{};
  for ([[maybe_unused]] auto iteration : state) {
    if (done % 10 == 0) start = gpu->RecordEvent();
    Work();
    gpu->Wait();
    if (done % 10 < 8) gpu->Sleep(500us);
    Work();
    state.PauseTiming();
    state.ResumeTiming();
    const bool is_last = ++done == state.max_iterations;
    if (done % 10 == 0 || is_last)
      state.SetIterationTime(gpu->Between(start, gpu->RecordEvent()).count());
  }
}
BENCHMARK(GroupsWithGaps)->UseManualTime()->Iterations(500);

// A kernel between two events.
class Lane {
 public:
  Lane(std::uint32_t stream, kernelgate::internal::Nanoseconds length)
      : start_(gpu->RecordEvent(stream)), stop_(start_) {
    gpu->Launch("lane", length, {0, stream});
    stop_ = gpu->RecordEvent(stream);
  }

  double Read() const { return gpu->Between(start_, stop_).count(); }

 private:
  FakeGpu::Event start_;
  FakeGpu::Event stop_;
};

// It times so many kernels on so many streams, and reports the longest, perhaps rounded. They take
// turns to be the longest, by a little.
void Slowest(State& state) {
  std::int64_t done = 0;
  for ([[maybe_unused]] auto iteration : state) {
    gpu->Memset(1 << 20, 30us);
    std::vector<Lane> lanes;
    lanes.reserve(static_cast<std::size_t>(state.range(0)));
    for (std::int64_t i = 0; i < state.range(0); ++i)
      lanes.emplace_back(2 + i % state.range(1), 100100ns + (done + i) % state.range(0) * 32ns);
    ++done;
    double time = 0;
    for (const Lane& lane : lanes) time = std::max(time, lane.Read());
    state.SetIterationTime(state.range(2) == 0 ? time : std::floor(time * 1e6) * 1e-6);
  }
}
BENCHMARK(Slowest)
    ->Args({2, 2, 0})
    ->Args({2, 2, 1})
    ->Args({4, 2, 0})
    ->Args({8, 8, 0})
    ->UseManualTime()
    ->Iterations(500);

// After a timed upload, it waits for each of two streams before it starts that one.
void OwnWaits(State& state) {
  for ([[maybe_unused]] auto iteration : state) {
    Lane(2, 77us).Read();
    const Lane first(2, 100us);
    gpu->Call(kernelgate::internal::CallKind::kWait, "cudaStreamSynchronize");
    const Lane second(3, 61us);
    state.SetIterationTime(std::max(first.Read(), second.Read()));
  }
}
BENCHMARK(OwnWaits)->UseManualTime()->Iterations(500);

// A timed upload is slower than the two streams after it. With an argument, it is paused.
void AfterUpload(State& state) {
  for ([[maybe_unused]] auto iteration : state) {
    if (state.range(0) == 1) state.PauseTiming();
    Lane(4, 157us).Read();
    if (state.range(0) == 1) state.ResumeTiming();
    const Lane first(2, 100us);
    const Lane second(3, 23us);
    state.SetIterationTime(std::max(first.Read(), second.Read()));
  }
}
BENCHMARK(AfterUpload)->Arg(0)->Arg(1)->UseManualTime()->Iterations(500);

// Only a paused stream is beside both the phase that it reports and the one before.
void PauseBetween(State& state) {
  for ([[maybe_unused]] auto iteration : state) {
    const Lane before(3, 43us);
    state.PauseTiming();
    const Lane paused(2, 61us);
    state.ResumeTiming();
    const Lane lane(3, 100us);
    before.Read();
    paused.Read();
    state.SetIterationTime(lane.Read());
  }
}
BENCHMARK(PauseBetween)->UseManualTime()->Iterations(500);

// It also times another stream: one that it waits for first, one that is slower, one that is
// slower once, or one under PauseTiming.
void OneOfTwo(State& state) {
  int done = 0;
  for ([[maybe_unused]] auto iteration : state) {
    const bool is_slower = state.range(0) == 1 || (state.range(0) == 2 && ++done == 100);
    if (state.range(0) == 3) state.PauseTiming();
    const Lane other(2, is_slower ? 157us : 61us);
    if (state.range(0) == 3) state.ResumeTiming();
    if (state.range(0) == 0) gpu->Wait();
    const Lane lane(3, 100us);
    other.Read();
    state.SetIterationTime(lane.Read());
  }
}
BENCHMARK(OneOfTwo)->DenseRange(0, 3)->UseManualTime()->Iterations(500);

// The argument's bits put a conditional graph before the events and between them, and a pause
// around the first or the second.
void Conditional(State& state) {
  const auto launch = [&](int launch_bit, int pause_bit, kernelgate::internal::Nanoseconds length) {
    kernelgate::internal::How how;
    how.in_graph = how.is_conditional = true;
    if ((state.range(0) & pause_bit) != 0) state.PauseTiming();
    if ((state.range(0) & launch_bit) != 0) gpu->Launch("loop_body", length, how);
    if ((state.range(0) & pause_bit) != 0) state.ResumeTiming();
  };
  for ([[maybe_unused]] auto iteration : state) {
    launch(0b0001, 0b0100, 700us);
    gpu->Memset(1 << 20, 30us);
    const FakeGpu::Event start = gpu->RecordEvent();
    launch(0b0010, 0b1000, 300us);
    Work();
    state.SetIterationTime(gpu->Between(start, gpu->RecordEvent()).count());
  }
}
BENCHMARK(Conditional)->ArgsProduct({{0b0001, 0b0010, 0b0111}})->UseManualTime()->Iterations(50);
BENCHMARK(Conditional)->Name("BadSides")->Arg(0b0011)->UseManualTime()->Iterations(50);
BENCHMARK(Conditional)->Name("BadGraphInPause")->Arg(0b1010)->UseManualTime()->Iterations(50);

void Truncated(State& state) {
  for ([[maybe_unused]] auto iteration : state) {
    gpu->Memset(1 << 20, 300us);
    const FakeGpu::Event start = gpu->RecordEvent();
    gpu->Launch("work", 10300ns);
    const auto time = gpu->Between(start, gpu->RecordEvent());
    state.SetIterationTime(std::floor(time.count() * 1e6) * 1e-6);
  }
}
BENCHMARK(Truncated)->UseManualTime()->Iterations(500);

}  // namespace
