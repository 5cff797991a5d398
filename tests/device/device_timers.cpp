// Loops under kernelgate::attach, most of which time work of a known length by events.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <array>

#include "kernels/yardstick.hpp"
#include "tests/device/test_kernels.hpp"

namespace {

using namespace std::chrono_literals;
using benchmark::State;
using samples::Check;
using samples::DeviceFloats;

// A stream with a pair of events.
class Lane {
 public:
  cudaStream_t stream() const { return stream_.get(); }

  // Work that must not count, unless the whole loop does.
  void Flush() const {
    Check(cudaMemcpyAsync(data_.data(), data_.data() + 1024, 4096, cudaMemcpyDefault, stream()));
  }

  template <typename Work>
  void Time(Work work) const {
    Check(cudaEventRecord(start_.get(), stream()));
    work();
    Check(cudaEventRecord(stop_.get(), stream()));
  }

  void TimeSpin(std::chrono::microseconds length) const {
    Time([&] { samples::Spin(length, stream()); });
  }

  double Seconds() const {
    Check(cudaEventSynchronize(stop_.get()));
    float milliseconds = 0;
    Check(cudaEventElapsedTime(&milliseconds, start_.get(), stop_.get()));
    return 1e-3 * milliseconds;
  }

 private:
  samples::Stream stream_ = samples::MakeStream();
  samples::Event start_ = samples::MakeEvent();
  samples::Event stop_ = samples::MakeEvent();
  DeviceFloats data_{2048};
};

void Slowest(State& state) {
  const std::array<Lane, 2> lanes;
  for ([[maybe_unused]] auto iteration : state) {
    lanes[0].Flush();
    lanes[0].TimeSpin(400us);
    lanes[1].TimeSpin(130us);
    state.SetIterationTime(std::max(lanes[0].Seconds(), lanes[1].Seconds()));
  }
}
BENCHMARK(Slowest)->UseManualTime()->Iterations(50);

void Skipping(State& state) {
  const Lane lane;
  int done = 0;
  for ([[maybe_unused]] auto iteration : state) {
    lane.TimeSpin(400us);
    const double time = lane.Seconds();
    if (++done > 5) state.SetIterationTime(time);
  }
}
BENCHMARK(Skipping)->UseManualTime()->Iterations(50);

#if CUDART_VERSION >= 12080
void WhileGraph(State& state) {
  const Lane lane;
  const DeviceFloats counter(1);
  const samples::GraphExec graph = test_kernels::MakeWhileGraph(counter.data(), 10);
  for ([[maybe_unused]] auto iteration : state) {
    lane.Flush();
    lane.Time([&] { Check(cudaGraphLaunch(graph.get(), lane.stream())); });
    state.SetIterationTime(lane.Seconds());
  }
}
BENCHMARK(WhileGraph)->UseManualTime()->Iterations(50);
#endif

#if CUDART_VERSION >= 13000
void BatchedCopy(State& state) {
  const Lane lane;
  const DeviceFloats device(1000);
  const samples::PinnedFloats host = samples::MakePinned(1000);
  void* const to = device.data();
  const void* const from = host.get();
  const std::size_t bytes = device.bytes();
  cudaMemcpyAttributes attributes{};
  attributes.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
  std::size_t first = 0;
  for ([[maybe_unused]] auto iteration : state) {
    lane.Flush();
    lane.Time([&] {
      Check(cudaMemcpyBatchAsync(&to, &from, &bytes, 1, &attributes, &first, 1, lane.stream()));
    });
    state.SetIterationTime(lane.Seconds());
  }
}
BENCHMARK(BatchedCopy)->UseManualTime()->Iterations(50);
#endif

}  // namespace
