// Benchmarks that are noisy in real life, on which the gate must raise no false alarm. With
// STALLS defined as 1, the host is busy for a further fifth of each call, and at least 40 us.

#include <cublas_v2.h>

#include <algorithm>
#include <kernelgate/benchmark.hpp>
#include <random>
#include <thread>

#include "kernels/graph.hpp"
#include "kernels/libraries.hpp"
#include "kernels/pipeline.hpp"
#include "kernels/yardstick.hpp"

namespace {

using namespace std::chrono_literals;
using samples::Check;
using samples::DeviceFloats;

std::size_t Size(const benchmark::State& state) { return static_cast<std::size_t>(state.range(0)); }

using Clock = std::chrono::steady_clock;

Clock::duration TypicalCall(const std::function<void()>& body) {
  std::array<Clock::duration, 5> calls{};
  for (Clock::duration& call : calls) {
    const Clock::time_point start = Clock::now();
    body();
    Check(cudaDeviceSynchronize());
    call = Clock::now() - start;
  }
  std::sort(calls.begin(), calls.end());
  return calls[calls.size() / 2];
}

void MeasureRow(benchmark::State& state, const std::function<void()>& body,
                const kernelgate::Options& options = {}) {
  if (!STALLS) {
    kernelgate::Measure(state, body, options);
    return;
  }
  const Clock::duration call = TypicalCall(body);
  const Clock::duration stall = std::max<Clock::duration>(call / 5, 40us);
  const auto stalled = [&] {
    for (const auto until = Clock::now() + stall; Clock::now() < until;) {
    }
    body();
  };
  kernelgate::Measure(state, stalled, options);
}

void ThreeSizes(kernelgate::Registration* benchmark) {
  benchmark->Arg(1 << 10)->Arg(1 << 16)->Arg(1 << 20)->Apply(kernelgate::OnGpu);
}

void ThrustSort(benchmark::State& state) {
  std::mt19937 random(1);
  std::vector<float> values(Size(state));
  for (float& value : values) value = static_cast<float>(random());
  const DeviceFloats unsorted(values);
  const DeviceFloats keys(values.size());
  MeasureRow(
      state, [&] { samples::ThrustSort(keys.data(), keys.size(), nullptr); },
      kernelgate::Options().Reset([&] {
        Check(cudaMemcpy(keys.data(), unsorted.data(), keys.bytes(), cudaMemcpyDeviceToDevice));
      }));
}
BENCHMARK(ThrustSort)->Apply(ThreeSizes);

void CubScan(benchmark::State& state) {
  const DeviceFloats in(Size(state));
  const DeviceFloats out(in.size());
  const DeviceFloats scratch(in.size() / 64 + 1024);
  MeasureRow(state, [&] {
    samples::CubScan(in.data(), out.data(), static_cast<int>(in.size()), scratch);
  });
}
BENCHMARK(CubScan)->Apply(ThreeSizes);

void Gemm(benchmark::State& state) {
  const auto n = static_cast<int>(state.range(0));
  const DeviceFloats in(Size(state) * Size(state));
  const DeviceFloats out(in.size());
  cublasHandle_t handle = nullptr;
  if (cublasCreate(&handle) != CUBLAS_STATUS_SUCCESS) return state.SkipWithError("no cuBLAS");
  const samples::Owner<cublasHandle_t, cublasDestroy> owner(handle);
  const float one = 1;
  const float zero = 0;
  MeasureRow(state, [&] {
    cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, in.data(), n, in.data(), n, &zero,
                out.data(), n);
  });
}
BENCHMARK(Gemm)->Arg(64)->Arg(256)->Arg(1024)->Apply(kernelgate::OnGpu);

void Copy(benchmark::State& state, bool is_pinned, bool to_device) {
  const DeviceFloats device(Size(state));
  const samples::PinnedFloats pinned = samples::MakePinned(device.size());
  std::vector<float> pageable(device.size());
  float* const host = is_pinned ? pinned.get() : pageable.data();
  MeasureRow(state, [&] {
    Check(cudaMemcpyAsync(to_device ? device.data() : host, to_device ? host : device.data(),
                          device.bytes(), cudaMemcpyDefault));
  });
}
BENCHMARK_CAPTURE(Copy, pinned_in, true, true)->Apply(ThreeSizes);
BENCHMARK_CAPTURE(Copy, pinned_out, true, false)->Apply(ThreeSizes);
BENCHMARK_CAPTURE(Copy, pageable_in, false, true)->Apply(ThreeSizes);
BENCHMARK_CAPTURE(Copy, pageable_out, false, false)->Apply(ThreeSizes);

void Streams(benchmark::State& state) {
  const samples::Pipeline pipeline(Size(state));
  MeasureRow(state, [&] { pipeline.Run(); });
}
BENCHMARK(Streams)->Apply(ThreeSizes);

void Graph(benchmark::State& state) {
  const DeviceFloats values(Size(state));
  const samples::SumGraph graph(values, values);
  MeasureRow(state, [&] { graph.Launch(); });
}
BENCHMARK(Graph)->Apply(ThreeSizes);

void Launches(benchmark::State& state) {
  MeasureRow(state, [&] {
    for (std::size_t i = 0; i < Size(state); ++i) samples::Empty();
  });
}
BENCHMARK(Launches)->Arg(10)->Arg(50)->Arg(300)->Apply(kernelgate::OnGpu);

void Waits(benchmark::State& state) {
  MeasureRow(state, [&] {
    for (std::size_t i = 0; i < Size(state); ++i) {
      samples::Spin(5us);
      Check(cudaDeviceSynchronize());
    }
  });
}
BENCHMARK(Waits)->Arg(3)->Arg(30)->Apply(kernelgate::OnGpu);

void Threads(benchmark::State& state) {
  const std::array streams = {samples::MakeStream(), samples::MakeStream()};
  const auto launch = [](cudaStream_t stream) {
    for (int i = 0; i < 20; ++i) samples::Spin(5us, stream);
  };
  MeasureRow(state, [&] {
    std::thread other(launch, streams[0].get());
    launch(streams[1].get());
    other.join();
  });
}
BENCHMARK(Threads)->Apply(kernelgate::OnGpu);

}  // namespace
