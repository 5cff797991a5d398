// Benchmarks for the gate's own yardstick. With PLANTED defined as 1, all but one are worse.

#include <kernelgate/benchmark.hpp>

#include "kernels/saxpy.hpp"
#include "kernels/vector_add.hpp"
#include "kernels/yardstick.hpp"

namespace {

using samples::DeviceFloats;

constexpr std::size_t kStep = 1 << 19;
constexpr std::chrono::microseconds kAroundKernel(12);  // Launching it, and waiting for it.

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

void LargerByHalf(benchmark::State& state) {
  const std::size_t size = kStep * Argument(state) * (PLANTED ? 3 : 2) / 2;
  float* const out = Array(2);
  kernelgate::Measure(state, [&] { samples::VectorAdd(Array(0), Array(1), out, size); });
}
BENCHMARK(LargerByHalf)->DenseRange(2, 15)->Apply(kernelgate::OnGpu);

// The host is busy for a fifth of the call before it launches.
void Hesitant(benchmark::State& state) {
  using Clock = std::chrono::steady_clock;
  const std::chrono::microseconds length(Argument(state));
  const auto stall = PLANTED * (length + kAroundKernel) / 5;
  kernelgate::Measure(state, [&] {
    for (const auto until = Clock::now() + stall; Clock::now() < until;) {
    }
    samples::Spin(length);
  });
}
BENCHMARK(Hesitant)->DenseRange(190, 289)->Apply(kernelgate::OnGpu);

// What is added here is too short to show in the time.
void Extra(benchmark::State& state) {
  float* const data = Array(0);
  const samples::PinnedFloats pinned = samples::MakePinned(1);
  float pageable = 0;
  void* memory = nullptr;
  const std::vector<std::function<void()>> extras = {
      [] { samples::Empty(); },
      [&] { cudaMemcpyAsync(data, data + 1, sizeof(float), cudaMemcpyDefault); },
      [] { cudaStreamSynchronize(nullptr); },
      [&] { cudaMallocAsync(&memory, 4, nullptr), cudaFreeAsync(memory, nullptr); }, [] {}};
  const std::size_t kind = Argument(state) % extras.size();
  const float* const input = PLANTED && kind == extras.size() - 1 ? &pageable : pinned.get();
  kernelgate::Measure(state, [&] {
    cudaMemcpyAsync(data, input, sizeof(float), cudaMemcpyDefault);
    samples::Spin(std::chrono::microseconds(Argument(state)));
    if (PLANTED) extras[kind]();
  });
}
BENCHMARK(Extra)->DenseRange(200, 214)->Apply(kernelgate::OnGpu);

// This one gets better: two kernels do the work of one in 90% of its time.
void Divided(benchmark::State& state) {
  const std::chrono::nanoseconds length(1000 * Argument(state));
  kernelgate::Measure(state, [&] {
    samples::Spin(PLANTED ? length * 45 / 100 : length);
    if (PLANTED) samples::Spin(length * 45 / 100);
  });
}
BENCHMARK(Divided)->DenseRange(40, 200, 40)->Apply(kernelgate::OnGpu);

// Half of what the time's tolerance would notice.
void Counted(benchmark::State& state) {
  const std::size_t size = 8 * kStep * (PLANTED ? 101 : 100) / 100;
  kernelgate::Measure(
      state, [&] { samples::VectorAdd(Array(0), Array(1), Array(2), size); },
      kernelgate::Options().Counters({"instructions"}));
}
BENCHMARK(Counted)->Apply(kernelgate::OnGpu);

}  // namespace
