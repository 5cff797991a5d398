// An ordinary Google Benchmark suite, but on a fake GPU. It is linked with kernelgate::attach.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstdlib>
#include <kernelgate/benchmark.hpp>
#include <optional>
#include <thread>

#include "session/process.hpp"
#include "tests/support/fake_gpu.hpp"

// It bypasses the linker's --wrap, as a shared library's own copy of Google Benchmark does.
void SetTimeUnseen(benchmark::State* state,
                   double seconds) asm("__real__ZN9benchmark5State16SetIterationTimeEd");

namespace {

using namespace std::chrono_literals;
using benchmark::State;
using kernelgate::internal::FakeGpu;

FakeGpu* const gpu = [] {
  auto fake = std::make_unique<FakeGpu>();
  FakeGpu* const kept = fake.get();
  if (std::getenv("FAKE_NO_GPU") != nullptr) fake->absent = "no driver";
  kernelgate::internal::UseGpu(std::move(fake));
  return kept;
}();

void Work() {
  gpu->Launch("work", 20us);
  if (std::getenv("FAKE_EXTRA_COPY") != nullptr)
    gpu->Copy(kernelgate::Direction::kDeviceToDevice, 4, 1us);
}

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
  bool is_first = true;
  while (state.KeepRunning()) {
    if (std::exchange(is_first, false)) SetUp();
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

// The argument puts a reported time after its work, or a pause after, before or within it.
void Lazy(State& state) {
  const auto pause_at = [&](int place) {
    if (state.range(0) != place) return;
    state.PauseTiming();
    state.ResumeTiming();
  };
  bool is_first = true;
  for ([[maybe_unused]] auto iteration : state) {
    pause_at(3);
    gpu->Memset(8, 5us);
    pause_at(4);
    if (std::exchange(is_first, false)) SetUp();
    Work();
    pause_at(2);
    if (state.range(0) == 1) state.SetIterationTime(1);
  }
}
BENCHMARK(Lazy)->DenseRange(0, 4)->Iterations(2);

// Its iterations overlap, and the first sets up. With an argument, they do not wait for that.
void TwoStreams(State& state) {
  unsigned done = 0;
  for ([[maybe_unused]] auto iteration : state) {
    if (done == 0) {
      SetUp();
      if (state.range(0) == 0) gpu->Wait();
    }
    gpu->Launch("work", 50us, {0, 2 + done++ % 2});
  }
}
BENCHMARK(TwoStreams)->Arg(0)->Arg(1)->Iterations(500);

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

// It also times another stream: one that it waits for first, one that is slower, or one that is
// slower once.
void OneOfTwo(State& state) {
  int done = 0;
  for ([[maybe_unused]] auto iteration : state) {
    const bool is_slower = state.range(0) == 1 || (state.range(0) == 2 && ++done == 100);
    const Lane other(2, is_slower ? 157us : 61us);
    if (state.range(0) == 0) gpu->Wait();
    const Lane lane(3, 100us);
    other.Read();
    state.SetIterationTime(lane.Read());
  }
}
BENCHMARK(OneOfTwo)->DenseRange(0, 2)->UseManualTime()->Iterations(500);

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
BENCHMARK(StartInPause)->ArgsProduct({{0}, {0, 1234}})->UseManualTime()->Iterations(50);
BENCHMARK(StartInPause)
    ->Name("BadTimeOfPause")
    ->ArgsProduct({{1, 2}, {0, 1234}})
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
    SetTimeUnseen(&state, 1);
  }
}
BENCHMARK(BadUnseenTime)->UseManualTime()->Iterations(1);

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
