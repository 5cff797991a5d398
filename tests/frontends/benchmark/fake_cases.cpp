// Benchmarks on a fake GPU, good and bad. The tests run this program and choose with a filter.

#include <fcntl.h>
#include <sys/file.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <kernelgate/benchmark.hpp>
#include <stdexcept>
#include <thread>

#include "session/process.hpp"
#include "tests/support/fake_gpu.hpp"

namespace {

using namespace std::chrono_literals;
using benchmark::State;
using kernelgate::Measure;
using kernelgate::OnGpu;
using kernelgate::Options;
using kernelgate::internal::FakeGpu;

FakeGpu* gpu = nullptr;

void Work() { gpu->Launch("work", 5us); }

void Plain(State& state) { Measure(state, Work); }

void CpuFirst(State& state) {
  for ([[maybe_unused]] auto iteration : state) state.SetIterationTime(1e-3);
  state.counters["own"] = 3;
}
BENCHMARK(CpuFirst)->UseManualTime()->Iterations(2);

void Add(State& state) {
  const std::chrono::microseconds length(state.range(0));
  Measure(
      state, [&] { gpu->Launch("add", length); }, Options().Limit("kernel_count == 1"));
  state.SetBytesProcessed(state.iterations() * state.range(0) * 500000);
  state.SetComplexityN(state.range(0));
  state.counters["late"] = 7;
  state.SetLabel("mine");
}
BENCHMARK(Add)->Arg(4)->Arg(8)->Apply(OnGpu);
BENCHMARK(Add)->Name("Fitted")->Range(8, 512)->Apply(OnGpu)->Complexity();
BENCHMARK(Add)->Name("Hidden")->Arg(4)->Apply(OnGpu)->Repetitions(3)->ReportAggregatesOnly();

void Spanned(State& state) {
  const auto body = [] {
    Work();
    gpu->Synchronize();
    Work();
  };
  Measure(state, body, Options().Time("span_time"));
}
BENCHMARK(Spanned)->Apply(OnGpu);

// Two ways to do one job. The quicker one may skip some of it.
void Variant(State& state, int micros) {
  const bool is_right = micros > 10 || std::getenv("FAKE_WRONG") == nullptr;
  const std::chrono::microseconds length(state.range(0) * micros / (is_right ? 1 : 2));
  Measure(
      state, [&] { gpu->Launch("variant", length); },
      Options().Flops(1e8 * static_cast<double>(state.range(0))).Verify([&] { return is_right; }));
}
BENCHMARK_CAPTURE(Variant, slow, 30)->Arg(1)->Arg(2)->Apply(OnGpu);
BENCHMARK_CAPTURE(Variant, quick, 10)->Arg(1)->Arg(2)->Apply(OnGpu);

void Explained(State& state) {
  Measure(
      state, [] { gpu->Launch("tuned", 50us); }, Options().Explain());
}
BENCHMARK(Explained)->Apply(OnGpu);

// Its rate is beyond the GPU's peak, which is unsure.
void Doubtful(State& state) {
  gpu->SetPeaks();
  Measure(state, Work, Options().Bytes(1e12).Limit("bytes_per_second >= 1 GB/s"));
}
BENCHMARK(Doubtful)->Apply(OnGpu);

class Fixture : public benchmark::Fixture {};
BENCHMARK_DEFINE_F(Fixture, Method)(State& state) { Plain(state); }
BENCHMARK_REGISTER_F(Fixture, Method)->Apply(OnGpu);

template <typename, int>
void Odd(State& state) {
  Plain(state);
}
BENCHMARK_TEMPLATE(Odd, std::pair<int, float*>, 2)->Apply(OnGpu);
BENCHMARK(Plain)->Name("Odd [a;b] ]==] [")->Apply(OnGpu);
BENCHMARK(Plain)->Name(R"(Odd "q" \ ${x} $<y> (a|b)+? ^#)")->Apply(OnGpu);

void BadNoWork(State& state) {
  Measure(state, [] {});
}
BENCHMARK(BadNoWork)->Apply(OnGpu);

void BadLaunch(State& state) {
  Measure(state, [] { gpu->failed_call = "The launch of work failed."; });
}
BENCHMARK(BadLaunch)->Apply(OnGpu);

void BadBody(State& state) {
  Measure(state, [] { throw std::runtime_error("oops"); });
}
BENCHMARK(BadBody)->Apply(OnGpu);

void BadSetUp(State& /*state*/) { throw std::runtime_error("no memory"); }
BENCHMARK(BadSetUp)->Apply(OnGpu);

void BadFirstRepetition(State& state) {
  static int repetition = 0;
  const bool first = repetition++ == 0;
  Measure(state, [&] { first ? state.SkipWithError("wrong sum") : Work(); });
}
BENCHMARK(BadFirstRepetition)->Apply(OnGpu);

void BadFirstMeasurement(State& state) {
  static int repetition = 0;
  Measure(state, repetition++ == 0 ? +[] {} : Work);
}
BENCHMARK(BadFirstMeasurement)->Apply(OnGpu);

void BadNoMeasure(State& /*state*/) {}
BENCHMARK(BadNoMeasure)->Apply(OnGpu);
BENCHMARK(CpuFirst)->Name("BadOwnLoop")->Apply(OnGpu);

void BadPause(State& state) {
  Measure(state, [&] {
    state.PauseTiming();
    Work();
    state.ResumeTiming();
  });
}
BENCHMARK(BadPause)->Apply(OnGpu);

void BadTwice(State& state) {
  Plain(state);
  Plain(state);
}
BENCHMARK(BadTwice)->Apply(OnGpu);

BENCHMARK(Plain)->Name("BadNoOnGpu");
BENCHMARK(Plain)->Name("BadHandMadeOnGpu")->UseManualTime()->Iterations(1);
BENCHMARK(Plain)->Name("BadThreads")->Apply(OnGpu)->Threads(2);
BENCHMARK(Plain)->Name("BadIterations")->Apply(OnGpu)->Iterations(5);

void BadFault(State& state) {
  Measure(state, [] {
    Work();
    gpu->faulted = true;
  });
  std::abort();  // As a checked cudaFree would.
}
BENCHMARK(BadFault)->Apply(OnGpu);

void BadCrash(State& /*state*/) { std::raise(SIGSEGV); }
BENCHMARK(BadCrash)->Apply(OnGpu);

void BadHang(State& /*state*/) { std::this_thread::sleep_for(60s); }
BENCHMARK(BadHang)->Apply(OnGpu);

void BadExit(State& /*state*/) { std::exit(0); }
BENCHMARK(BadExit)->Apply(OnGpu);

void Slow(State& state) {
  const auto body = [] {
    std::this_thread::sleep_for(400ms);
    gpu->Launch("work", 2s);
  };
  Measure(state, body);
}
BENCHMARK(Slow)->Apply(OnGpu);

BENCHMARK(Plain)->Name("Last")->Apply(OnGpu);

void NoteStep(const char* step) {
  const char* const log = std::getenv("FAKE_STEPS");
  if (log == nullptr) return;
  std::this_thread::sleep_for(50ms);
  std::ofstream(log, std::ios::app) << step << ' ';
}

// How many processes, this one included, have left a mark in the file.
std::uintmax_t CountStarts(const char* tally) {
  std::ofstream(tally, std::ios::app) << 'x';
  return std::filesystem::file_size(tally);
}

// A length of 0 removes it. With a tally file it is longer in each process than in the last, which
// is always too noisy for a baseline; random lengths would sometimes agree.
void RegisterTuned() {
  const char* const setting = std::getenv("FAKE_TUNED_US");
  const char* const tally = std::getenv("FAKE_TUNED_TALLY");
  const std::chrono::microseconds length((setting != nullptr ? std::stoul(setting) : 100) *
                                         (tally != nullptr ? CountStarts(tally) : 1));
  if (length == 0us) return;
  benchmark::RegisterBenchmark("Tuned", [length](State& state) {
    NoteStep("begin");
    Measure(state, [&] { gpu->Launch("tuned", length); });
    NoteStep("end");
  })->Apply(OnGpu);
}

void RegisterMany() {
  if (std::getenv("FAKE_MANY") == nullptr) return;
  benchmark::RegisterBenchmark("Many<a_long_name_of_a_type, and_of_another_one>", CpuFirst)
      ->DenseRange(1, 4000)
      ->UseManualTime()
      ->Iterations(1);
}

// Two of one name, with a crash between them, and a limit that only the second breaks.
void RegisterTwins() {
  if (std::getenv("FAKE_TWINS") == nullptr) return;
  benchmark::RegisterBenchmark("Twin", Plain)->Apply(OnGpu);
  benchmark::RegisterBenchmark("TwinDivider", BadCrash)->Apply(OnGpu);
  benchmark::RegisterBenchmark("Twin", [](State& state) {
    Measure(state, Work, Options().Limit("kernel_count == 2"));
  })->Apply(OnGpu);
}

void ShowVisible(State& state) {
  const char* const visible = std::getenv("CUDA_VISIBLE_DEVICES");
  const auto now = [] { return std::chrono::steady_clock::now().time_since_epoch().count(); };
  const auto start = now();
  std::this_thread::sleep_for(200ms);
  std::cout << "held " << (visible != nullptr ? visible : "all") << ' ' << start << ' ' << now()
            << '\n';
  Plain(state);
}
BENCHMARK(ShowVisible)->DenseRange(1, 4)->Apply(OnGpu);

}  // namespace

int main(int argc, char** argv) {
  auto fake = std::make_unique<FakeGpu>();
  gpu = fake.get();
  if (std::getenv("FAKE_NO_GPU") != nullptr) gpu->absent = "no driver";
  if (std::getenv("FAKE_NO_COUNTERS") != nullptr) gpu->no_counters = "Denied.";
  if (const char* const more = std::getenv("FAKE_INSTRUCTIONS"))
    gpu->metrics["smsp__inst_executed.sum"] = std::stod(more);
  if (const char* const bytes = std::getenv("FAKE_DRAM_BYTES"))
    gpu->metrics["dram__bytes.sum"] = std::stod(bytes);
  if (std::getenv("FAKE_CONFLICTS") != nullptr) gpu->PlantConflicts("tuned");
  if (const char* const source = std::getenv("FAKE_SOURCE")) {
    kernelgate::internal::KernelProfile& profile = gpu->profiles["tuned"];
    profile.total += profile.lines[{source, 0, 1}] = {100, 10};
    profile.total +=
        profile.lines[{source, 0, 2}] = {gpu->kernel_metrics.empty() ? 100.0 : 200.0, 10};
  }
  kernelgate::internal::UseGpu(std::move(fake));
  if (const char* const name = std::getenv("FAKE_LOCALE")) std::locale::global(std::locale(name));
  NoteStep("start");
  // As with a port, only one process at a time can have it.
  const char* const port = std::getenv("FAKE_PORT");
  if (port != nullptr && flock(creat(port, S_IRWXU), LOCK_EX | LOCK_NB) != 0) return 3;
  RegisterTuned();
  RegisterMany();
  RegisterTwins();
  kernelgate::Initialize(&argc, argv);
  return kernelgate::RunBenchmarks();
}
