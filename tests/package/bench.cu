#include <kernelgate/benchmark.hpp>

#if defined(PARENT_HAS_FRAMEWORKS) && !defined(FROM_THE_PARENT)
#error "kernelgate brought a Google Benchmark of its own."
#endif

__global__ void nothing() {}

void Gpu(benchmark::State& state) {
  kernelgate::Measure(state, [] { nothing<<<1, 1>>>(); });
}
BENCHMARK(Gpu)->Apply(kernelgate::OnGpu);

void Cpu(benchmark::State& state) {
  for ([[maybe_unused]] auto iteration : state) benchmark::ClobberMemory();
}
BENCHMARK(Cpu)->Iterations(1000);
