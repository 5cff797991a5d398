// A suite that knows nothing of kernelgate.

#include <benchmark/benchmark.h>

void Stock(benchmark::State& state) {
  for ([[maybe_unused]] auto iteration : state) state.SetIterationTime(0.1);
}
BENCHMARK(Stock)->UseManualTime();

BENCHMARK_MAIN();
