// An ordinary Google Benchmark suite, but on a fake GPU. It is linked with kernelgate::attach.

#include "tests/frontends/attach/fake_suite.hpp"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <kernelgate/benchmark.hpp>
#include <thread>

// These bypass the linker's --wrap, as LTO or a shared library's own Google Benchmark does.
void PauseUnseen(benchmark::State* state) asm("__real__ZN9benchmark5State11PauseTimingEv");
void ResumeUnseen(benchmark::State* state) asm("__real__ZN9benchmark5State12ResumeTimingEv");
void SetTimeUnseen(benchmark::State* state,
                   double seconds) asm("__real__ZN9benchmark5State16SetIterationTimeEd");

namespace {

using namespace std::chrono_literals;
using benchmark::State;
using fake_suite::gpu;
using fake_suite::Work;
using kernelgate::internal::FakeGpu;

void SetUp() {
  gpu->Allocate(64);
  gpu->Launch("set_up", 500us);
}

void Synced(State& state) {
  SetUp();
  for ([[maybe_unused]] auto iteration : state) {
    Work();
    gpu->Wait();
  }
  SetUp();
  state.counters["own"] = 7;
}
BENCHMARK(Synced)->Iterations(500);
BENCHMARK(Synced)->Name("Once")->Iterations(1);
BENCHMARK(Synced)->Name("Repeated")->Iterations(50)->Repetitions(3);

void Queued(State& state) {
  while (state.KeepRunning()) {
    Work();
    Work();
  }
}
BENCHMARK(Queued)->Iterations(500);

void Batched(State& state) {
  while (state.KeepRunningBatch(10)) {
    for (int i = 0; i < 10; ++i) Work();
  }
}
BENCHMARK(Batched)->Iterations(500);

// Each iteration frees the buffer of the one before, unless it leaks.
void Buffered(benchmark::State& state, bool leaks) {
  std::uint64_t buffer = gpu->Malloc(1 << 30);
  for ([[maybe_unused]] auto iteration : state) {
    const std::uint64_t earlier = std::exchange(buffer, gpu->Malloc(4096));
    gpu->Launch("work", 50us);
    if (!leaks) gpu->Free(earlier);
  }
  if (!leaks) gpu->Free(buffer);
}
BENCHMARK_CAPTURE(Buffered, tidy, false)->Iterations(20);
BENCHMARK_CAPTURE(Buffered, leaky, true)->Iterations(20);

void Paused(State& state) {
  for ([[maybe_unused]] auto iteration : state) {
    Work();
    state.PauseTiming();
    SetUp();
    state.ResumeTiming();
    gpu->Memset(8, 5us);
  }
}
BENCHMARK(Paused)->Iterations(500);

BENCHMARK(Synced)->Name("Twin")->Iterations(1)->Repetitions(1);
BENCHMARK(Paused)->Name("Twin")->Iterations(1)->Repetitions(1);

void Slowed(State& state) {
  for ([[maybe_unused]] auto iteration : state) gpu->Launch("many_blocks", 100us, {0.3});
}
BENCHMARK(Slowed)->Iterations(500);

void Uneven(State& state) {
  int done = 0;
  for ([[maybe_unused]] auto iteration : state) {
    if (++done % 4 == 0) Work();
  }
}
BENCHMARK(Uneven)->Iterations(500);

void Rare(State& state) {
  int done = 0;
  for ([[maybe_unused]] auto iteration : state) {
    Work();
    if (++done % 200 == 0) gpu->ReadBack();
  }
}
BENCHMARK(Rare)->Iterations(1000);
BENCHMARK(Rare)->Name("Hidden")->Iterations(1000)->Repetitions(2)->ReportAggregatesOnly();

// From iteration 500 on, it takes three times as long and copies.
void LateWork(State& state) {
  int done = 0;
  for ([[maybe_unused]] auto iteration : state) {
    gpu->Launch("work", ++done > 500 ? 300us : 100us);
    if (done > 500) gpu->Copy(kernelgate::Direction::kDeviceToHost, 4, 1us);
    gpu->Wait();
  }
}
BENCHMARK(LateWork)->Iterations(1500);

void SlowStart(State& state) {
  int done = 0;
  for ([[maybe_unused]] auto iteration : state) gpu->Launch("work", done++ < 50 ? 300us : 100us);
}
BENCHMARK(SlowStart)->Iterations(1500);

void EightStreams(State& state) {
  unsigned done = 0;
  for ([[maybe_unused]] auto iteration : state) gpu->Launch("work", 1ms, {0, 2 + done++ % 8});
}
BENCHMARK(EightStreams)->Iterations(800);

void Alternating(State& state) {
  int done = 0;
  for ([[maybe_unused]] auto iteration : state) gpu->Launch(done++ % 2 == 0 ? "push" : "pop", 20us);
}
BENCHMARK(Alternating)->Iterations(500);

// With an argument, tracing slows it.
void MixedBatch(State& state) {
  while (state.KeepRunningBatch(8)) {
    for (int i = 0; i < 8; ++i)
      gpu->Launch("sized", i < 7 ? 100us : 900us, {0.3 * static_cast<double>(state.range(0))});
  }
}
BENCHMARK(MixedBatch)->Arg(0)->Arg(1)->Iterations(800);

void OneLaunch(State& state) {
  while (state.KeepRunningBatch(state.max_iterations)) {
    for (std::int64_t i = 0; i < state.range(0) * state.max_iterations; ++i) gpu->Memset(8, 5us);
    gpu->Launch("all", state.max_iterations * 10us);
  }
}
BENCHMARK(OneLaunch)->Arg(0)->Arg(1)->Iterations(500);

// It reports so many microseconds for a kernel of 20.
void Rated(State& state) {
  using benchmark::Counter;
  for ([[maybe_unused]] auto iteration : state) {
    Work();
    state.SetIterationTime(1e-6 * static_cast<double>(state.range(0)));
  }
  state.SetBytesProcessed(state.iterations() * 1'000'000);
  state.counters["period"] = Counter(1, Counter::kIsIterationInvariantRate | Counter::kInvert);
}
BENCHMARK(Rated)->Arg(2)->Arg(40)->UseManualTime()->Iterations(500);

void Allocating(State& state) {
  for ([[maybe_unused]] auto iteration : state) gpu->Allocate(64);
}
BENCHMARK(Allocating)->Iterations(500);

class Fixture : public benchmark::Fixture {
  void SetUp(State& /*state*/) override { ::SetUp(); }
  using benchmark::Fixture::SetUp;
};
BENCHMARK_DEFINE_F(Fixture, Method)(State& state) { Synced(state); }
BENCHMARK_REGISTER_F(Fixture, Method)->MinTime(0.001);

void OnCpu(State& state) {
  SetUp();
  for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(state.iterations());
}
BENCHMARK(OnCpu)->Iterations(500);

// The fake is for one thread.
void BadThreads(State& state) {
  for ([[maybe_unused]] auto iteration : state) {
    if (state.thread_index() == 0) continue;
    std::this_thread::sleep_for(1ms);
    Work();
  }
}
BENCHMARK(BadThreads)->Threads(2)->Iterations(1);

void AwaitOtherThread() {
  static std::atomic<int> arrivals = 0;
  const int both = (arrivals++ / 2 + 1) * 2;
  while (arrivals < both) std::this_thread::yield();
}

// One thread works while the other's timer is paused.
void BadThreadsInPause(State& state) {
  for ([[maybe_unused]] auto iteration : state) {
    const bool pauses = state.thread_index() == 0;
    if (pauses) state.PauseTiming();
    AwaitOtherThread();
    if (!pauses) Work();
    AwaitOtherThread();
    if (pauses) state.ResumeTiming();
  }
}
BENCHMARK(BadThreadsInPause)->Threads(2)->Iterations(5);

// One thread works after the other's events.
void BadThreadsAfterEvents(State& state) {
  for ([[maybe_unused]] auto iteration : state) {
    if (state.thread_index() == 0) {
      const FakeGpu::Event start = gpu->RecordEvent();
      gpu->Sleep(10us);
      state.SetIterationTime(gpu->Between(start, gpu->RecordEvent()).count());
    }
    AwaitOtherThread();
    if (state.thread_index() == 1) Work();
    AwaitOtherThread();
  }
}
BENCHMARK(BadThreadsAfterEvents)->Threads(2)->UseManualTime()->Iterations(5);

// The pause ends before the work, after it, or after the second event. The second argument is
// added to the reported time, in nanoseconds, so that it is no longer that of the events.
void StartInPause(State& state) {
  const auto resume_at = [&](int place) {
    if (state.range(0) == place) state.ResumeTiming();
  };
  for ([[maybe_unused]] auto iteration : state) {
    state.PauseTiming();
    SetUp();
    const FakeGpu::Event start = gpu->RecordEvent();
    resume_at(0);
    Work();
    resume_at(1);
    const auto time = gpu->Between(start, gpu->RecordEvent());
    state.SetIterationTime(time.count() + 1e-9 * static_cast<double>(state.range(1)));
    resume_at(2);
  }
}
BENCHMARK(StartInPause)
    ->Args({0, 0})
    ->Args({0, 1234})
    ->Args({2, 0})
    ->UseManualTime()
    ->Iterations(50);
BENCHMARK(StartInPause)
    ->Name("BadTimeOfPause")
    ->ArgsProduct({{1, 2}, {1234}})
    ->UseManualTime()
    ->Iterations(50);

void BadFault(State& state) {
  Synced(state);
  gpu->faulted = true;
}
BENCHMARK(BadFault)->Iterations(1);

void BadUnseenTime(State& state) {
  for ([[maybe_unused]] auto iteration : state) {
    Work();
    if (state.range(0) == 0) SetTimeUnseen(&state, 1);
  }
  if (state.range(0) == 1) SetTimeUnseen(&state, 1);
}
BENCHMARK(BadUnseenTime)->Arg(0)->Arg(1)->UseManualTime()->Iterations(1);
BENCHMARK(BadUnseenTime)->Arg(0)->Iterations(1);

// The arguments say whether the pause is unseen, and whether its end is.
void BadUnseenPause(State& state) {
  for ([[maybe_unused]] auto iteration : state) {
    state.range(0) == 1 ? PauseUnseen(&state) : state.PauseTiming();
    Work();
    state.range(1) == 1 ? ResumeUnseen(&state) : state.ResumeTiming();
    Work();
  }
}
BENCHMARK(BadUnseenPause)->Args({0, 1})->Args({1, 0})->Args({1, 1})->Iterations(5);

// With an argument, the loop's own thread reports a time too.
void BadTimeFromThread(State& state) {
  for ([[maybe_unused]] auto iteration : state) {
    Work();
    if (state.range(0) == 1) state.SetIterationTime(1);
    std::thread([&] { state.SetIterationTime(1); }).join();
  }
}
BENCHMARK(BadTimeFromThread)->Arg(0)->Arg(1)->UseManualTime()->Iterations(1);

// The arguments say whether another thread pauses, and whether one resumes.
void BadPauseFromThread(State& state) {
  const auto call = [&](void (State::*function)(), bool in_thread) {
    in_thread ? std::thread(function, &state).join() : (state.*function)();
  };
  for ([[maybe_unused]] auto iteration : state) {
    Work();
    call(&State::PauseTiming, state.range(0) == 1);
    SetUp();
    call(&State::ResumeTiming, state.range(1) == 1);
    Work();
  }
}
BENCHMARK(BadPauseFromThread)->Args({0, 1})->Args({1, 0})->Args({1, 1})->Iterations(50);

void ThreadsOnCpu(State& state) {
  for ([[maybe_unused]] auto iteration : state) {
    state.PauseTiming();
    state.ResumeTiming();
    if (state.thread_index() == 1) state.SetIterationTime(1);
  }
}
BENCHMARK(ThreadsOnCpu)->Threads(2)->UseManualTime()->Iterations(5);

void BadExit(State& /*state*/) { std::exit(0); }
BENCHMARK(BadExit);

const bool kHasMoved =
    std::getenv("FAKE_MOVED") != nullptr && benchmark::RegisterBenchmark("Moved", [](State& state) {
                                              kernelgate::Measure(state, Work);
                                            })->Apply(kernelgate::OnGpu) != nullptr;

BENCHMARK(Synced)->Name("Last")->Iterations(50);

}  // namespace
