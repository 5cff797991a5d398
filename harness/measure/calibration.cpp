#include "measure/calibration.hpp"

#include <algorithm>

#include "base/statistics.hpp"
#include "measure/call_runner.hpp"
#include "trace/attribution.hpp"

namespace kernelgate::internal {
namespace {

Plan HotPlan() {
  Plan plan;
  plan.cache = CacheMode::kHot;
  return plan;
}

// An event sees that a kernel has ended only in steps of about 0.2 us, and the steps fall otherwise
// in each process. A kernel of one length would meet one place on a step, so this one's length
// sweeps over several steps, by its number of blocks. It is empty because in about one process of
// five, events add 0.1 us more to some kernels that do work, which would then be taken off all.
std::optional<Seconds> LaunchTimerOverhead(Device& device, Tracer& tracer) {
  constexpr int kLengths = 48;
  constexpr int kLeadCalls = 2;
  // On each multiprocessor. With many more, tracing would slow the kernel.
  constexpr double kFewestBlocks = 8;
  constexpr double kBlocksBetweenLengths = 1.0 / 3;
  int calls = 0;
  const auto sweep = [&] {
    device.LaunchEmptyGrid(kFewestBlocks + kBlocksBetweenLengths * (calls++ % kLengths));
  };
  CallRunner runner(device, tracer, sweep, HotPlan());
  // Each side makes one whole sweep, so calls with the same index have the same length.
  const std::vector<Sample> traced = Attribute(runner.Trace(kLeadCalls, kLengths)).samples;
  std::vector<TimedKernels> timed;
  runner.TimeLaunches({traced.front().work.at(0).key.name}, kLengths, timed);

  std::vector<double> overheads;
  for (std::size_t call = 0; call < timed.size(); ++call) {
    for (const auto& [name, kernel] : timed[call])
      overheads.push_back((kernel.time - traced.at(call).gpu_time).count());
  }
  // A launch goes untimed if it blocks, as under CUDA_LAUNCH_BLOCKING, or if the host is held up.
  if (overheads.size() < kLengths / 2) return std::nullopt;
  return Seconds(InterquartileMean(overheads));
}

}  // namespace

Calibration Calibrate(Device& device, Tracer& tracer) {
  Calibration calibration;
  CallRunner empty_kernel(
      device, tracer, [&] { device.LaunchEmpty(); }, HotPlan());
  const std::vector<Sample> traced = Attribute(empty_kernel.Trace(8, 16)).samples;
  calibration.stalled = Seconds(InterquartileMean(IdleTimesOf(traced, &IdleTime::stalled)));
  calibration.launch_timer_overhead = LaunchTimerOverhead(device, tracer);
  CallRunner nothing(
      device, tracer, [] {}, HotPlan());
  Untraced untraced;
  nothing.TimeWholeCalls(std::chrono::microseconds(40), 1, 8, untraced);
  calibration.whole_call_overhead = Seconds(InterquartileMean(untraced.whole_calls));
  return calibration;
}

}  // namespace kernelgate::internal
