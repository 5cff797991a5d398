// Ordinary loops under kernelgate::attach. Each job is also there under Measure, as their twin.

#include <cmath>
#include <kernelgate/benchmark.hpp>
#include <utility>

#include "kernels/graph.hpp"
#include "kernels/vector_add.hpp"
#include "kernels/yardstick.hpp"

namespace {

using namespace std::chrono_literals;
using benchmark::State;
using samples::DeviceFloats;

// The argument chooses the work.
class Job {
 public:
  explicit Job(const State& state) : kind_(state.range(0)), data_(kind_ == 1 ? 1 << 25 : 1 << 16) {}

  void operator()() const {
    if (kind_ == 2) {
      cudaMemsetAsync(data_.data(), 0, data_.bytes());
      samples::Spin(30us);
    }
    samples::VectorAdd(data_.data(), data_.data(), data_.data(), data_.size());
  }

  // Work that must not count.
  void Aside() const {
    cudaMemcpyAsync(aside_.data(), aside_.data() + 1024, 4096, cudaMemcpyDefault);
  }

 private:
  std::int64_t kind_;
  DeviceFloats data_;
  DeviceFloats aside_{2048};
};

void Twin(State& state) {
  const Job job(state);
  kernelgate::Measure(state, std::cref(job), kernelgate::Options().HotCache());
}
BENCHMARK(Twin)->DenseRange(0, 2)->Apply(kernelgate::OnGpu);

void Synced(State& state) {
  const Job job(state);
  job.Aside();
  for ([[maybe_unused]] auto iteration : state) {
    job();
    cudaDeviceSynchronize();
  }
}
BENCHMARK(Synced)->DenseRange(0, 2)->UseRealTime()->MinTime(0.02);

void Queued(State& state) {
  const Job job(state);
  while (state.KeepRunning()) job();
  cudaDeviceSynchronize();
}
BENCHMARK(Queued)->DenseRange(0, 2)->Iterations(200);

void Paused(State& state) {
  const Job job(state);
  for ([[maybe_unused]] auto iteration : state) {
    state.PauseTiming();
    job.Aside();
    state.ResumeTiming();
    job();
  }
  cudaDeviceSynchronize();
}
BENCHMARK(Paused)->DenseRange(0, 2)->Iterations(200);

void TimeByEvents(State& state, bool is_rounded) {
  const Job job(state);
  for ([[maybe_unused]] auto iteration : state) {
    std::array<cudaEvent_t, 2> events{};
    job.Aside();
    for (cudaEvent_t& event : events) cudaEventCreate(&event);
    cudaEventRecord(events[0]);
    job();
    cudaEventRecord(events[1]);
    cudaEventSynchronize(events[1]);
    float milliseconds = 0;
    cudaEventElapsedTime(&milliseconds, events[0], events[1]);
    state.SetIterationTime(is_rounded ? std::floor(milliseconds * 1e3) * 1e-6
                                      : milliseconds * 1e-3F);
    for (cudaEvent_t event : events) cudaEventDestroy(event);
  }
}

void Events(State& state) { TimeByEvents(state, false); }
BENCHMARK(Events)->DenseRange(0, 2)->UseManualTime()->MinTime(0.005);

void Rounded(State& state) { TimeByEvents(state, true); }
BENCHMARK(Rounded)->DenseRange(0, 2)->UseManualTime()->MinTime(0.005);

void Batched(State& state) {
  const Job job(state);
  while (state.KeepRunningBatch(4)) {
    for (int i = 0; i < 4; ++i) job();
  }
  cudaDeviceSynchronize();
}
BENCHMARK(Batched)->DenseRange(0, 2)->Iterations(200);

// Only the first iteration copies.
void Lazy(State& state) {
  const Job job(state);
  bool is_first = true;
  for ([[maybe_unused]] auto iteration : state) {
    if (std::exchange(is_first, false)) job.Aside();
    job();
    job();
  }
  cudaDeviceSynchronize();
}
BENCHMARK(Lazy)->Arg(0)->Iterations(2);

void Graph(State& state) {
  const DeviceFloats values(1 << 16);
  const samples::SumGraph graph(values, values);
  for ([[maybe_unused]] auto iteration : state) graph.Launch();
  cudaDeviceSynchronize();
}
BENCHMARK(Graph)->Iterations(200);

}  // namespace
