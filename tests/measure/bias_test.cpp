#include <cmath>
#include <random>
#include <utility>

#include "measure/calibration.hpp"
#include "tests/support/fake_meter.hpp"

namespace kernelgate::internal {
namespace {

using Bias = FakeMeter;

// The correction leaves what the two ways of timing cannot resolve.
constexpr double kResolution = 0.08;

// With enough blocks that tracing could slow it.
constexpr How kWide = {0, 1, false, {}, 0, 0, 1 << 16};

TEST_F(Bias, IsTakenOutOfOnlyTheKernelThatSuffersIt) {
  const Measurement m = Take([&] {
    gpu.Launch("tiny", 200us, {0.5});
    gpu.Launch("fine", 100us);
  });
  EXPECT_NEAR(Micro(m), 300, kResolution);
  EXPECT_NEAR(Micro(m, "kernel_time[tiny]"), 200, kResolution);
  EXPECT_NEAR(Micro(m, "kernel_time[fine]"), 100, kExact);
  EXPECT_NEAR(Micro(m, "span_time"), 300, 2);
  EXPECT_NEAR(Value(m, "trace_bias_pct"), 33.3, 0.2);
  EXPECT_THAT(Details(m).notes, ElementsAre(Says("slows this work by 33%", "untraced launches")));
}

TEST_F(Bias, HasNoThresholdThatCouldFakeARegression) {
  double before = 20;
  for (int permille = 0; permille <= 60; ++permille) {
    const double time = Micro(Take(Kernel(20us, {permille / 1000.0})));
    EXPECT_NEAR(time, 20, 0.125) << permille;
    EXPECT_NEAR(time, std::exchange(before, time), 0.021) << permille;
  }
}

TEST_F(Bias, IsLeftAsDoubtWhereTheErrorOfEventsCouldExplainIt) {
  const Measurement m = Take(Kernel(5us, {0.024}));
  EXPECT_NEAR(Micro(m), 5.12, kExact);
  EXPECT_NEAR(Details(m).bias.value().gpu_time / 1us, 0.045, 0.002);
}

TEST_F(Bias, RestsOnACalibrationThatIsMadeOnce) {
  Take(Kernel(20us));
  const int launches = gpu.empty_grids;
  EXPECT_NEAR(Micro(Take(Kernel(20us, {0.1}))), 20, kResolution);
  EXPECT_EQ(gpu.empty_grids, launches);
}

TEST_F(Bias, IsLeftAsDoubtUntilACalibrationHasTimedItsLaunches) {
  gpu.most_timed_launches = 0;
  const Body launch = Kernel(20us, {0.3});
  const Measurement uncalibrated = Take([&] {
    gpu.most_timed_launches = SIZE_MAX;
    launch();
  });
  EXPECT_NEAR(Micro(uncalibrated), 26, kExact);
  EXPECT_GE(Details(uncalibrated).bias.value().gpu_time, 6us);
  EXPECT_NEAR(Micro(Take(launch)), 20, kResolution);
}

TEST_F(Bias, RestsOnACalibrationThatIsTheSameWhereverTheStepsOfEventsFall) {
  gpu.event_step = 190ns;
  for (gpu.event_phase = 0ns; gpu.event_phase < gpu.event_step; gpu.event_phase += 10ns) {
    EXPECT_NEAR(Calibrate(gpu, gpu).launch_timer_overhead.value().count(),
                Seconds(FakeGpu::kEventOverhead - gpu.event_step / 2).count(), 10e-9)
        << gpu.event_phase.count();
  }
}

TEST_F(Bias, RestsOnEnoughUntracedLaunchesToRepeatClosely) {
  std::mt19937 random(5);
  std::normal_distribution<double> length(16'000, 270);
  const auto add = [&] { gpu.Launch("add", Nanoseconds(std::lround(length(random))), {0.04}); };
  constexpr int kRuns = 100;
  double squares = 0;
  for (int run = 0; run < kRuns; ++run) squares += std::pow(Micro(Take(add)) - 16.075, 2);
  EXPECT_LT(std::sqrt(squares / kRuns), 0.026);
}

TEST_F(Bias, IsCheckedWithinTheCapThoughTimedLaunchesTakeLonger) {
  Take(Kernel(20us));  // Calibrates.
  gpu.timed_launch_hold = 30us;
  std::mt19937 random(1);
  const auto start = gpu.elapsed();
  Take(
      [&] {
        const Nanoseconds length(4000 + random() % 2000);
        for (int launch = 0; launch < 10; ++launch) gpu.Launch("kernel", length, {0.04});
      },
      Options().HotCache().MaxTime(20ms));
  EXPECT_LT(gpu.elapsed() - start, 25ms);
}

TEST_F(Bias, IsNotInventedWhereOnlyTheFirstLaunchesOfACallAreTimed) {
  gpu.most_timed_launches = 100;
  for (const int launches : {105, 150, 400}) {
    const Measurement m = Take([&] {
      for (int i = 0; i < launches; ++i)
        gpu.Launch("step", 10us + Nanoseconds(10us) * i / (launches - 1), kWide);
    });
    EXPECT_NEAR(Micro(m) / launches, 15, 0.01) << launches;
  }
}

TEST_F(Bias, IsDoubtedWhereTheLaunchesThatAreTimedCouldHideIt) {
  gpu.most_timed_launches = 100;
  const Measurement m = Take([&] {
    for (int i = 0; i < 400; ++i) gpu.Launch("step", i < 100 ? 20us : 10us, {0.2});
  });
  EXPECT_LE(Micro(m) - Details(m).bias.value().gpu_time / 1us, 5000);
}

TEST_F(Bias, IsTakenOutOfEqualLaunchesThoughOnlyTheFirstAreTimed) {
  gpu.most_timed_launches = 100;
  const Measurement m = Take([&] {
    for (int i = 0; i < 400; ++i) gpu.Launch("step", 10us, {0.2});
  });
  EXPECT_NEAR(Micro(m) / 400, 10, kResolution);
}

TEST_F(Bias, IsNotInventedFromTheLightPartOfACycle) {
  for (int period = 3; period <= 40; ++period) {
    for (const int light : {period / 4, period / 3, period / 2}) {
      int call = 0;
      const Measurement m =
          Take([&] { gpu.Launch("kernel", call++ % period < light ? 560us : 700us, kWide); });
      EXPECT_LT(Value(m, "trace_bias_pct"), 2) << light << " of " << period;
    }
  }
}

// No rule can tell a bias from a cycle whose light part only the untraced calls meet.
TEST_F(Bias, IsSeldomInventedWhereverInItsCycleABodyStarts) {
  const auto is_cut = [&](bool in_graph, Nanoseconds heavy, int period, int light, int call) {
    How how = kWide;
    how.in_graph = in_graph;
    const auto body = [&] {
      gpu.Launch("kernel", call++ % period < light ? heavy * 4 / 5 : heavy, how);
    };
    const Measurement m = Take(body, Options().HotCache());
    // A graph's kernel_time is never corrected.
    return in_graph ? Value(m, "gpu_time") < 0.98 * Value(m, "kernel_time")
                    : Value(m, "trace_bias_pct") > 2;
  };
  for (const bool in_graph : {false, true}) {
    int bodies = 0;
    int cut = 0;
    for (const Nanoseconds heavy : {400us, 550us, 700us}) {
      for (int period = 3; period <= 40; ++period) {
        for (const int light : {period / 4, period / 3, period / 2}) {
          for (int start = 0; start < period; start += 3, ++bodies)
            cut += is_cut(in_graph, heavy, period, light, start) ? 1 : 0;
        }
      }
    }
    EXPECT_LE(cut, bodies / 200) << "of " << bodies << (in_graph ? " in a graph" : "");
  }
}

// The worst case of a cycle of host work: only the untraced calls meet its light part.
class BiasOfHostTime : public FakeMeter {
 protected:
  Measurement TakeLighterBy(Nanoseconds less, const Body& launch) {
    return Take([&] {
      gpu.Sleep(gpu.mode == TraceMode::kCallsOnly ? 300us - less : 300us);
      launch();
    });
  }
};

TEST_F(BiasOfHostTime, IsNotInventedFromLighterHostWorkBesideAWideKernel) {
  How in_graph = kWide;
  in_graph.in_graph = true;
  for (const How& how : {kWide, in_graph}) {
    const double usual = Micro(TakeLighterBy(0us, Kernel(200us, how)), "host_time");
    const Measurement m = TakeLighterBy(100us, Kernel(200us, how));
    EXPECT_NEAR(Micro(m, "host_time"), usual, 1) << how.in_graph;
    EXPECT_GE(Details(m).bias.value().host_time, 100us) << how.in_graph;
  }
}

TEST_F(BiasOfHostTime, FadesToThatOfTheKernelAsTheHostWorkDiffersMore) {
  const Body launch = Kernel(400us, {0.1});
  const double usual = Micro(TakeLighterBy(0us, launch), "host_time");
  EXPECT_NEAR(usual, 700, 10);
  double before = usual;
  for (Nanoseconds less = 1us; less <= 100us; less += 1us) {
    const double time = Micro(TakeLighterBy(less, launch), "host_time");
    EXPECT_GE(time, usual - 20.1) << less.count();
    EXPECT_NEAR(time, std::exchange(before, time), 1.01) << less.count();
  }
  EXPECT_NEAR(before, usual, 1);
}

TEST_F(Bias, IsNotAwaitedForLongWhereTheHostWorksInEveryThirdCall) {
  gpu.has_second_context = true;
  const Body graph = Kernel(20us, {0, 1, true});
  int call = 0;
  const auto body = [&] {
    if (call++ % 3 == 0) gpu.Sleep(300us);
    graph();
  };
  Take(body, Options().HotCache().MaxTime(3s));
  EXPECT_LT(call, 1000);
}

TEST_F(Bias, IsNotInventedFromNoise) {
  std::mt19937 random(3);
  for (int run = 0; run < 30; ++run) {
    const Measurement m =
        Take([&] { gpu.Launch("kernel", Nanoseconds(98000 + random() % 4000), kWide); });
    EXPECT_LT(Value(m, "trace_bias_pct"), 0.6);
  }
}

TEST_F(Bias, IsNotInventedFromDrift) {
  Nanoseconds length = 100us;
  const Measurement m = Take([&] { gpu.Launch("kernel", length -= 20ns, kWide); });
  EXPECT_LT(Value(m, "trace_bias_pct"), 0.6);
}

TEST_F(Bias, NeedsNoCheckWithoutKernels) {
  EXPECT_EQ(Details(Take([&] { gpu.Memset(64, 5us); })).bias.value().check, BiasCheck::kNotNeeded);
}

TEST_F(Bias, InAGraphIsBoundedByUntracedCalls) {
  const Measurement m = Take(Kernel(200us, {0.5, 1, true}));
  EXPECT_EQ(Details(m).bias.value().check, BiasCheck::kWholeCall);
  EXPECT_NEAR(Micro(m), 200, 1.1);
  EXPECT_NEAR(Micro(m, "kernel_time"), 300, kExact);
  EXPECT_NEAR(Value(m, "trace_bias_pct"), 50, 1);
  EXPECT_THAT(Details(m).warnings,
              ElementsAre(Says("kernel_time and the breakdown include the bias")));
}

TEST_F(Bias, InAGraphIsNotOverCorrectedOnceASecondContextIsGone) {
  const Body graph = Kernel(20us, {0.5, 1, true});
  gpu.has_second_context = true;
  EXPECT_NEAR(Micro(Take(graph)), 20.5, 0.6);
  gpu.has_second_context = false;
  EXPECT_NEAR(Micro(Take(graph)), 20.5, 0.6);
}

TEST_F(Bias, InAGraphIsStillFoundWhereTheHostStallsInSomeOfTheFirstChecks) {
  const Body graph = Kernel(90us, {0.85, 1, true});
  int untraced_calls = 0;
  const Measurement m = Take([&] {
    if (gpu.mode == TraceMode::kCallsOnly) {
      ++untraced_calls;
      if (untraced_calls < 36 && untraced_calls % 3 == 0) gpu.Sleep(300us);
    }
    graph();
  });
  EXPECT_NEAR(Micro(m), 90, 1.1);
}

TEST_F(Bias, IsFoundByTheHostsClockThoughTheFirstTracedCallOfEachBatchIsSlow) {
  gpu.has_second_context = true;
  gpu.first_record_cost = 220us;
  const Body graph = Kernel(90us, {0.85, 1, true});
  // Without those calls left out, one stall more is too many for the middle half.
  for (int stalled = 0; stalled < 60; ++stalled) {
    int calls = 0;
    const auto body = [&] {
      if (calls++ == stalled) gpu.Sleep(220us);
      graph();
    };
    EXPECT_NEAR(Micro(Take(body, Options().HotCache().Samples(20))), 90, 1.1) << stalled;
  }
}

TEST_F(Bias, IsNotExplainedAwayByGapsThatUntracedCallsHaveToo) {
  const Measurement m = Take([&] {
    gpu.Launch("first", 5us, {0, 1, true});
    gpu.Hide(4us);
    gpu.Launch("slowed", 20us, {0.4, 1, true});
  });
  EXPECT_NE(Under(m, "gpu_time <= 26.5us").verdict(), Verdict::kFail);
  EXPECT_EQ(Under(m, "gpu_time <= 20us").verdict(), Verdict::kFail);
}

TEST_F(Bias, LeavesOverlappingKernelsOverlapped) {
  const Measurement m = Take([&] {
    gpu.Launch("a", 100us);
    gpu.Launch("b", 100us, {0, 2});
  });
  EXPECT_EQ(Details(m).bias.value().check, BiasCheck::kWholeCall);
  EXPECT_NEAR(Micro(m), 104, kExact);
  EXPECT_EQ(Value(m, "trace_bias_pct"), 0);
}

TEST_F(Bias, IsNotInventedFromAClockThatSwingsAtThePowerLimit) {
  const auto body = [&] {
    const bool throttled = gpu.elapsed() > 1s && gpu.mode != TraceMode::kCallsOnly;
    gpu.Launch("gemm", throttled ? 1500us : 1300us, {0.1});
  };
  const Measurement m = Take(body, Options().WarmUp(2s));
  EXPECT_NEAR(Micro(m), 1500, 1);
  EXPECT_NEAR(Value(m, "trace_bias_pct"), 10, 0.1);
}

}  // namespace
}  // namespace kernelgate::internal
