// A suite of many small benchmarks, for the yardstick of BATCH.

#include <kernelgate/benchmark.hpp>

#include "kernels/vector_add.hpp"

namespace {

void SmallAdd(benchmark::State& state) {
  const std::size_t size = 1024 * static_cast<std::size_t>(state.range(0));
  const samples::DeviceFloats a(size);
  const samples::DeviceFloats b(size);
  const samples::DeviceFloats sum(size);
  kernelgate::Measure(state, [&] { samples::VectorAdd(a.data(), b.data(), sum.data(), size); });
}
BENCHMARK(SmallAdd)->DenseRange(1, SMALL_BENCHMARK_COUNT)->Apply(kernelgate::OnGpu);

}  // namespace
