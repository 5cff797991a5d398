#include <fmt/format.h>

#include <array>
#include <iostream>
#include <kernelgate/benchmark.hpp>
#include <sstream>
#include <stdexcept>
#include <utility>

#include "base/statistics.hpp"
#include "bench/yardstick/peak_memory.hpp"
#include "bench/yardstick/sections.hpp"
#include "bench/yardstick/subjects.hpp"
#include "kernels/yardstick.hpp"

namespace yardstick {
namespace {

using kernelgate::Options;

void LaunchEmpty(int launches) {
  for (int i = 0; i < launches; ++i) samples::Empty();
}

}  // namespace

void PrintLaunchCosts() {
  constexpr int kLaunches = 200;  // Too few to fill the driver's queue and wait for the GPU.
  constexpr int kCalls = 100;
  std::vector<double> costs;
  const auto body = [&] {
    costs.push_back(Micro(WallTime([] { LaunchEmpty(kLaunches); })) / kLaunches);
  };
  for (int call = 0; call < 2 * kCalls; ++call) {
    body();
    samples::Check(cudaDeviceSynchronize());
  }
  const double untraced = kernelgate::internal::InterquartileMean(std::exchange(costs, {}));
  // After a long warm-up no untraced call comes between the samples, so the last calls are all
  // traced. The very last also takes call stacks.
  const std::chrono::milliseconds warm_up(50);
  GpuTime(kernelgate::Measure(body, Options().WarmUp(warm_up).Samples(kCalls)));
  if (costs.size() <= kCalls) throw std::runtime_error("unset the KERNELGATE_ variables");
  costs.pop_back();
  const double traced =
      kernelgate::internal::InterquartileMean({costs.end() - kCalls, costs.end()});
  fmt::print("{} {}\n", untraced, traced);
}

void LaunchCost() {
  // The host's speed can change between the two halves of a process by as much as tracing adds.
  std::vector<double> added(9);
  for (double& cost : added) {
    double untraced = 0;
    double traced = 0;
    std::istringstream(RunSection("launch-costs")) >> untraced >> traced;
    fmt::print("A launch costs the host {:.2f} us before CUPTI starts, and {:.2f} us traced.\n",
               untraced, traced);
    cost = traced - untraced;
  }
  const double median = kernelgate::internal::Quantile(added, 0.5);
  fmt::print("At most 1.3 us added, in the median: {:.2f} us, {}\n", median, Met(median <= 1.3));
}

void PrintTimeBeyondBody() {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::microseconds kLength(100);
  const auto body = [&] {
    const auto end = Clock::now() + kLength;
    samples::Empty();
    while (Clock::now() < end) {
    }
  };
  std::vector<double> times(9);
  for (double& time : times) time = kernelgate::Measure(body).Value("host_time");
  fmt::print("{}\n", kernelgate::internal::Quantile(times, 0.5) - Seconds(kLength).count());
}

void TraceCost() {
  const samples::DeviceFloats data(1000);
  const auto body = [&] {
    samples::Check(cudaMemsetAsync(data.data(), 0, data.bytes()));
    LaunchEmpty(3);
  };
  std::vector<double> costs(201);
  for (double& cost : costs) cost = Milli(WallTime([&] { GpuTime(kernelgate::Trace(body)); }));
  fmt::print("Trace on a memset and three launches takes {:.0f} ms the first time.\n",
             costs.front());
  costs.erase(costs.begin());
  const double slowest = kernelgate::internal::Quantile(costs, 0.99);
  fmt::print("Under 2 ms after that: typically {:.2f} ms, and {:.2f} ms in 99 of 100, {}\n",
             kernelgate::internal::InterquartileMean(costs), slowest, Met(slowest < 2));
}

void MillionLaunches() {
  constexpr int kLaunches = 1'000'000;
  LaunchEmpty(kLaunches / 100);
  samples::Check(cudaDeviceSynchronize());
  const double before = PeakMegabytes();
  const auto start = std::chrono::steady_clock::now();
  const kernelgate::Result result = kernelgate::Measure([] { LaunchEmpty(kLaunches); },
                                                        Options().Limit("kernel_count == 1000000"));
  const double added = PeakMegabytes() - before;
  std::cout << result << std::flush;
  fmt::print("Exact count in every call: {}, in {:.0f} s\n",
             Met(result.verdict() == kernelgate::Verdict::kPass),
             Seconds(std::chrono::steady_clock::now() - start).count());
  fmt::print("Under 300 MB added to the peak: {:.0f} MB, {}\n", added, Met(added < 300));
}

void ThousandBenchmarks() {
  constexpr int kBenchmarks = 1000;
  std::string program = "yardstick";
  std::array<char*, 2> argv = {program.data(), nullptr};
  int argc = 1;
  LaunchEmpty(1);
  samples::Check(cudaDeviceSynchronize());
  const double before = PeakMegabytes();
  kernelgate::Initialize(&argc, argv.data());

  std::vector<double> peaks;
  const auto launches = [&](benchmark::State& state) {
    const int count = 1 + static_cast<int>(state.range(0) % 5);
    kernelgate::Measure(
        state, [&] { LaunchEmpty(count); },
        Options().Limit(fmt::format("kernel_count == {}", count)));
    peaks.push_back(PeakMegabytes() - before);
  };
  benchmark::RegisterBenchmark("Launches", launches)
      ->DenseRange(1, kBenchmarks)
      ->Apply(kernelgate::OnGpu);
  int code = 0;
  std::cout.setstate(std::ios::failbit);  // A thousand tables would bury the figures.
  const Seconds time = WallTime([&] { code = kernelgate::RunBenchmarks(); });
  std::cout.clear();
  fmt::print("Exact counts in {} benchmarks: {}, in {:.0f} s\n", peaks.size(), Met(code == 0),
             time.count());
  fmt::print("Peak memory added after 1, 100, 500 and 1000: {:.1f}, {:.1f}, {:.1f} and {:.1f} MB\n",
             peaks.at(0), peaks.at(99), peaks.at(499), peaks.at(999));
}

}  // namespace yardstick
