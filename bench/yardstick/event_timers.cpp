#include "bench/yardstick/event_timers.hpp"

#include "base/statistics.hpp"
#include "kernels/yardstick.hpp"

namespace yardstick {
namespace {

using samples::Check;

Seconds TimeWithEvents(const Launch& before, const Launch& launch, int calls) {
  const samples::Event start = samples::MakeEvent();
  const samples::Event stop = samples::MakeEvent();
  std::vector<double> times;
  for (int call = -calls / 10; call < calls; ++call) {
    before();
    Check(cudaEventRecord(start.get()));
    launch();
    Check(cudaEventRecord(stop.get()));
    Check(cudaEventSynchronize(stop.get()));
    float milliseconds = 0;
    Check(cudaEventElapsedTime(&milliseconds, start.get(), stop.get()));
    if (call >= 0) times.push_back(milliseconds * 1e-3);
  }
  return Seconds(kernelgate::internal::InterquartileMean(times));
}

}  // namespace

Seconds PlainEvents(const Launch& launch, int calls) {
  return TimeWithEvents([] {}, launch, calls);
}

Seconds QueuedEvents(const Launch& launch, int calls) {
  return TimeWithEvents([] { samples::Spin(std::chrono::microseconds(50)); }, launch, calls);
}

}  // namespace yardstick
