// A suite on a fake GPU, whose loop is in the executable and whose pauses are not.

#include <benchmark/benchmark.h>

#include "session/process.hpp"
#include "tests/support/fake_gpu.hpp"

void RunUntimed(benchmark::State& state, void (*work)());

namespace {

using namespace std::chrono_literals;
using kernelgate::internal::FakeGpu;

FakeGpu* const gpu = [] {
  auto fake = std::make_unique<FakeGpu>();
  FakeGpu* const kept = fake.get();
  kernelgate::internal::UseGpu(std::move(fake));
  return kept;
}();

void Flushed(benchmark::State& state) {
  for ([[maybe_unused]] auto iteration : state) {
    RunUntimed(state, [] { gpu->Memset(1 << 20, 300us); });
    gpu->Launch("work", 20us);
  }
}
BENCHMARK(Flushed)->Iterations(50);

}  // namespace
