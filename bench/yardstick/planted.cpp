// Benchmarks for the gate's own yardstick. With PLANTED defined as 1, each is a little worse.

#include <kernelgate/benchmark.hpp>

#include "kernels/saxpy.hpp"
#include "kernels/vector_add.hpp"
#include "kernels/yardstick.hpp"

namespace {

using samples::DeviceFloats;

constexpr std::size_t kStep = 1 << 19;

std::size_t Grown(std::size_t work) { return work + (PLANTED ? work * 3 / 100 : 0); }

// Shared, so that both builds work on the same addresses.
float* Array(std::size_t index) {
  constexpr std::size_t kSize = 40 * kStep;
  static const auto& memory = *new DeviceFloats(3 * kSize);
  return memory.data() + index * kSize;
}

std::size_t Argument(const benchmark::State& state) {
  return static_cast<std::size_t>(state.range(0));
}

void SlowerSpin(benchmark::State& state) {
  const std::chrono::nanoseconds length(Grown(1000 * Argument(state)));
  kernelgate::Measure(state, [&] { samples::Spin(length); });
}
BENCHMARK(SlowerSpin)->DenseRange(10, 88, 2)->Apply(kernelgate::OnGpu);

void SlowerAdd(benchmark::State& state) {
  float* const out = Array(2);
  kernelgate::Measure(
      state, [&] { samples::VectorAdd(Array(0), Array(1), out, Grown(kStep * Argument(state))); });
}
BENCHMARK(SlowerAdd)->DenseRange(6, 35)->Apply(kernelgate::OnGpu);

void SlowerSaxpy(benchmark::State& state) {
  float* const out = Array(1);
  kernelgate::Measure(state,
                      [&] { samples::Saxpy(2, Array(0), out, Grown(kStep * Argument(state))); });
}
BENCHMARK(SlowerSaxpy)->DenseRange(6, 35)->Apply(kernelgate::OnGpu);

// The extra work here is too short to show in the time.
void Extra(benchmark::State& state) {
  float* const data = Array(0);
  const bool copies = Argument(state) % 2 == 0;
  kernelgate::Measure(state, [&] {
    samples::Spin(std::chrono::microseconds(Argument(state)));
    if (PLANTED && copies) cudaMemcpyAsync(data, data + 1, sizeof(float), cudaMemcpyDeviceToDevice);
    if (PLANTED && !copies) samples::Empty();
  });
}
BENCHMARK(Extra)->DenseRange(200, 211)->Apply(kernelgate::OnGpu);

// Half of what the time's tolerance would notice.
void Counted(benchmark::State& state) {
  const std::size_t size = 8 * kStep * (PLANTED ? 101 : 100) / 100;
  kernelgate::Measure(
      state, [&] { samples::VectorAdd(Array(0), Array(1), Array(2), size); },
      kernelgate::Options().Counters({"instructions"}));
}
BENCHMARK(Counted)->Apply(kernelgate::OnGpu);

}  // namespace
