// The benchmarks of the fake suite that time themselves by events.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <array>
#include <cmath>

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

// It reports a part of the time between its events, as a loop does that launches several times.
void Quarter(State& state) {
  for ([[maybe_unused]] auto iteration : state) {
    gpu->Memset(8, 40us);
    const FakeGpu::Event start = gpu->RecordEvent();
    Work();
    state.SetIterationTime(gpu->Between(start, gpu->RecordEvent()).count() / 4);
  }
  state.SetItemsProcessed(state.iterations());
}
BENCHMARK(Quarter)->UseManualTime()->Iterations(500);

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

void WrongStream(State& state) {
  for ([[maybe_unused]] auto iteration : state) {
    const FakeGpu::Event start = gpu->RecordEvent(1);
    gpu->Launch("work", 500us, {0, 2});
    state.SetIterationTime(gpu->Between(start, gpu->RecordEvent(1)).count());
  }
}
BENCHMARK(WrongStream)->UseManualTime()->Iterations(100);

// A short launch of the same kernel comes before its events.
void Primed(State& state) {
  for ([[maybe_unused]] auto iteration : state) {
    gpu->Launch("work", 20us, {0.3});
    const FakeGpu::Event start = gpu->RecordEvent();
    gpu->Launch("work", 200us, {0.3});
    state.SetIterationTime(gpu->Between(start, gpu->RecordEvent()).count());
  }
}
BENCHMARK(Primed)->UseManualTime()->Iterations(100);

// It times two streams, one after the other, and reports the slower.
void TwoPairs(State& state) {
  for ([[maybe_unused]] auto iteration : state) {
    double longest = 0;
    for (const std::uint32_t stream : {2U, 3U}) {
      const FakeGpu::Event start = gpu->RecordEvent(stream);
      for (int i = 0; i < (stream == 2 ? 3 : 1); ++i)
        gpu->Launch("lane", stream == 2 ? 50us : 200us, {0, stream});
      longest = std::max(longest, gpu->Between(start, gpu->RecordEvent(stream)).count());
    }
    state.SetIterationTime(longest);
  }
}
BENCHMARK(TwoPairs)->UseManualTime()->Iterations(200);

// The argument's bits put a conditional graph before the events, and between them.
void Conditional(State& state) {
  const auto launch = [&](int bit, kernelgate::internal::Nanoseconds length) {
    kernelgate::internal::How how;
    how.in_graph = how.is_conditional = true;
    if ((state.range(0) & bit) != 0) gpu->Launch("loop_body", length, how);
  };
  for ([[maybe_unused]] auto iteration : state) {
    launch(0b01, 700us);
    gpu->Memset(1 << 20, 30us);
    const FakeGpu::Event start = gpu->RecordEvent();
    launch(0b10, 300us);
    Work();
    state.SetIterationTime(gpu->Between(start, gpu->RecordEvent()).count());
  }
}
BENCHMARK(Conditional)->Arg(0b01)->Arg(0b10)->UseManualTime()->Iterations(50);
BENCHMARK(Conditional)->Name("BadSides")->Arg(0b11)->UseManualTime()->Iterations(50);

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
