// Properties of the estimator, on calls that have the noise of recorded ones.

#include "measure/estimator.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <iterator>
#include <numeric>
#include <random>
#include <sstream>

#include "base/average.hpp"
#include "base/statistics.hpp"
#include "tests/support/fake_meter.hpp"

namespace kernelgate::internal {
namespace {

using Series = std::vector<double>;

// A line has a kernel's name, and then the nanoseconds of its calls on an H200, from the
// `samples_ns` of bench/samples.
std::vector<Series> RecordedCalls() {
  std::vector<Series> kernels;
  std::ifstream file(SOURCE_DIR "/tests/measure/recorded_calls.txt");
  for (std::string line; std::getline(file, line);) {
    std::istringstream words(line.substr(line.find(' ')));
    Series& calls =
        kernels.emplace_back(std::istream_iterator<double>(words), std::istream_iterator<double>());
    for (double& time : calls) time /= 1e9;
  }
  return kernels;
}

// What happens to a recorded kernel's calls.
struct Disturbance {
  std::size_t period = 1;
  std::size_t slow_calls = 0;  // In each period.
  double slow_factor = 1;
  double drift = 0;  // From the first call to the last, as a share.
  double bias = 0;   // Of traced calls, as a share.
  bool in_graph = false;
};

class Estimator : public testing::Test {
 protected:
  static constexpr int kCases = 400;
  static constexpr Seconds kEvents = 2200ns;
  static constexpr Seconds kLaunchAndWait = 8us;

  void SetUp() override { ASSERT_GE(recorded.size(), 5); }

  double Between(double low, double high) {
    return std::uniform_real_distribution(low, high)(random);
  }
  std::size_t Below(std::size_t limit) { return random() % limit; }

  // Deals the calls out to the clocks as the sampler does, and sets `truth` to their mean.
  Evidence Observe(const Disturbance& how, std::size_t rounds) {
    const Series& calls = recorded[Below(recorded.size())];
    Evidence evidence;
    evidence.gpu.multiprocessors = 132;
    evidence.calibration = {kEvents, kEvents};
    std::size_t call = Below(1000);
    Series all;
    std::array<int, 3> clocks = {0, 1, 2};
    for (std::size_t round = 0; round < rounds; ++round) {
      std::shuffle(clocks.begin(), clocks.end(), random);
      for (const int clock : clocks) {
        for (std::size_t left = 8 + Below(3); left > 0; --left, ++call) {
          const double factor = (call % how.period < how.slow_calls ? how.slow_factor : 1) *
                                (1 + how.drift * static_cast<double>(all.size()) /
                                         (27.0 * static_cast<double>(rounds)));
          all.push_back(factor * InterquartileMean(calls));
          const Seconds time(factor * calls[call % calls.size()]);
          if (clock == 0) evidence.samples.push_back(Traced(time * (1 + how.bias), how.in_graph));
          if (clock == 1) evidence.untraced.host_times.push_back((time + kLaunchAndWait).count());
          if (clock == 2) AddEvents(time + kEvents, how.in_graph, evidence.untraced);
        }
      }
    }
    truth = Seconds(std::accumulate(all.begin(), all.end(), 0.0) / static_cast<double>(all.size()));
    return evidence;
  }

  // To the accuracy that is promised of any time.
  void ExpectTruthWithin(const Estimate& time) const {
    const double accuracy = std::max(0.01 * truth.count(), 0.3e-6);
    EXPECT_LE(time.low, truth.count() + accuracy);
    EXPECT_GE(time.high, truth.count() - accuracy);
    EXPECT_THAT(time.value, AllOf(testing::Ge(time.low), testing::Le(time.high)));
  }

  const std::vector<Series> recorded = RecordedCalls();
  std::mt19937 random{20270102};
  Seconds truth{};

 private:
  static constexpr double kBlocks = 1 << 20;

  static Sample Traced(Seconds time, bool in_graph) {
    Sample call;
    call.gpu_time = call.span_time = time;
    call.host_time = time + kLaunchAndWait;
    call.is_one_graph = in_graph;
    Work& kernel = call.work.emplace_back();
    kernel.key.name = "kernel";
    kernel.count = 1;
    kernel.in_graph = in_graph ? 1 : 0;
    kernel.blocks = kBlocks;
    kernel.time = time;
    return call;
  }

  static void AddEvents(Seconds time, bool in_graph, Untraced& untraced) {
    if (!in_graph) return untraced.launches.push_back({{"kernel", {1, kBlocks, time}}});
    untraced.whole_calls.push_back(time.count());
    ++untraced.held_calls;
  }
};

TEST_F(Estimator, HoldsTheTruthWhateverTheCycleDriftOrBias) {
  for (int i = 0; i < kCases; ++i) {
    SCOPED_TRACE(i);
    Disturbance how;
    how.period = 1 + Below(16);
    how.slow_calls = Below(how.period);
    how.slow_factor = Between(1.5, 10);
    how.drift = Below(2) == 0 ? Between(-0.2, 0.2) : 0;
    how.bias = Below(2) == 0 ? Between(0, 0.7) : 0;
    how.in_graph = Below(2) == 0;
    const TimeEstimates times = EstimateTimes(Observe(how, 12 + Below(12)));
    for (const char* metric : {"gpu_time", "span_time", "kernel_time"})
      ExpectTruthWithin(times.metrics.at(metric));
    truth += kLaunchAndWait;
    ExpectTruthWithin(times.metrics.at("host_time"));
  }
}

TEST_F(Estimator, ReadsASteadyKernelCloselyWhateverTheBias) {
  for (int i = 0; i < kCases; ++i) {
    SCOPED_TRACE(i);
    Disturbance how;
    how.bias = Between(0, 0.7);
    const Estimate time = EstimateTimes(Observe(how, 6)).metrics.at("gpu_time");
    ExpectTruthWithin(time);
    EXPECT_NEAR(time.value, truth.count(), std::max(0.01 * truth.count(), 0.3e-6));
    EXPECT_LE(std::max(time.high - time.value, time.value - time.low),
              0.05 * truth.count() + 0.4e-6);
  }
}

TEST_F(Estimator, KeepsTheWorkWithinItsSpanAndThatWithinItsCall) {
  for (int i = 0; i < kCases; ++i) {
    const Disturbance how = {1 + Below(9), 1, Between(1, 20), 0, Between(0, 0.7), Below(2) == 0};
    const TimeEstimates times = EstimateTimes(Observe(how, 1 + Below(3)));
    EXPECT_LE(times.lines.begin()->second.value, times.metrics.at("gpu_time").value * (1 + 1e-9))
        << i;
    EXPECT_LE(times.metrics.at("gpu_time").value, times.metrics.at("span_time").value) << i;
    EXPECT_LE(times.metrics.at("span_time").value, times.metrics.at("host_time").value) << i;
  }
}

TEST_F(Estimator, IsMovedBySlowCallsThatRecurButNotByOne) {
  for (Series calls : recorded) {
    calls.resize(64);
    const double usual = Average(calls);
    calls[Below(calls.size())] += 8e-3;
    EXPECT_NEAR(EstimateAverage(calls).high, usual, 0.02 * usual + 50e-9);
    EXPECT_GT(MarginOfError(calls), 100e-6) << "Sampling must go on, to see whether it recurs.";
    for (std::size_t call = 0; call < calls.size(); call += 8) calls[call] += 800e-6;
    EXPECT_GT(Average(calls), usual + 99e-6);
  }
}

TEST_F(Estimator, AllowsForTheGapsThatAConditionalGraphKeepsOnceTraced) {
  Disturbance how;
  how.in_graph = true;
  Evidence evidence = Observe(how, 4);
  constexpr std::uint64_t kNodes = 120;
  const Seconds lasting = kNodes * 800ns;
  for (Sample& call : evidence.samples) {
    call.conditional_nodes = kNodes;
    call.span_time += 2 * lasting;
    call.host_time += 2 * lasting;
  }
  for (Series* times : {&evidence.untraced.host_times, &evidence.untraced.whole_calls}) {
    for (double& time : *times) time += lasting.count();
  }
  const TimeEstimates times = EstimateTimes(evidence);
  ExpectTruthWithin(times.metrics.at("span_time"));
  truth += kLaunchAndWait;
  ExpectTruthWithin(times.metrics.at("host_time"));
}

}  // namespace
}  // namespace kernelgate::internal
