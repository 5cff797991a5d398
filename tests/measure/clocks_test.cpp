// Which clocks the sampler reads, and what it makes of them.

#include <cmath>
#include <random>
#include <utility>

#include "measure/calibration.hpp"
#include "tests/support/fake_meter.hpp"

namespace kernelgate::internal {
namespace {

class Clocks : public FakeMeter {
 protected:
  static constexpr double kResolution = 0.08;  // Of events, in microseconds.

  static How InGraph(double bias = 0) {
    How how;
    how.bias = bias;
    how.in_graph = true;
    return how;
  }
};

TEST_F(Clocks, ReadOnlyTheKernelThatTracingSlowsByEvents) {
  const Measurement m = Take([&] {
    gpu.Launch("tiny", 200us, {0.5});
    gpu.Launch("fine", 100us);
  });
  EXPECT_NEAR(Micro(m), 300, kResolution);
  EXPECT_NEAR(Micro(m, "kernel_time[tiny]"), 200, kResolution);
  EXPECT_THAT(Read(m, "kernel_time[tiny]"), Holds(200us, 0.002));
  EXPECT_THAT(Read(m, "kernel_time[fine]"), Holds(100us, 0.0001));
  EXPECT_THAT(Read(m, "span_time"), Holds(300us, 0.04));
  EXPECT_NEAR(Value(m, "trace_bias_pct"), 33.3, 0.2);
  EXPECT_THAT(Messages(m), IsEmpty());
}

TEST_F(Clocks, HaveNoThresholdThatCouldFakeARegression) {
  double before = 20;
  for (int permille = 0; permille <= 60; ++permille) {
    const Measurement m = Take(Kernel(20us, {permille / 1000.0}));
    EXPECT_THAT(Read(m), Holds(20us, 0.02)) << permille;
    EXPECT_NEAR(Micro(m), std::exchange(before, Micro(m)), 0.021) << permille;
  }
}

TEST_F(Clocks, AreCalibratedOnceAndAlikeWhereverTheStepsOfEventsFall) {
  Take(Kernel(20us));
  const int launches = gpu.empty_grids;
  Take(Kernel(20us, {0.1}));
  EXPECT_EQ(gpu.empty_grids, launches);

  gpu.event_step = 190ns;
  for (gpu.event_phase = 0ns; gpu.event_phase < gpu.event_step; gpu.event_phase += 10ns) {
    EXPECT_NEAR(Calibrate(gpu, gpu).launch_timer_overhead.value().count(),
                Seconds(FakeGpu::kEventOverhead - gpu.event_step / 2).count(), 10e-9)
        << gpu.event_phase.count();
  }
}

TEST_F(Clocks, NeedNoEventsForOneSmallKernel) {
  Take(Kernel(20us));  // Calibrates.
  gpu.timed_calls = 0;
  EXPECT_THAT(Read(Take(Kernel(5us))), Holds(5us, 0.001));
  EXPECT_EQ(gpu.timed_calls, 0);
}

TEST_F(Clocks, AllKeepSamplingSoThatAHostWhichSlowsDownLaterIsSeen) {
  Take(Kernel(1us));  // Calibrates.
  const Nanoseconds change = gpu.elapsed() + 15ms;
  const auto body = [&] {
    if (gpu.elapsed() > change) gpu.Sleep(15us);
    gpu.Launch("kernel", 20us);
  };
  EXPECT_NEAR(Micro(Take(body, Options().Samples(2000)), "host_time"), 44, 1.5);
}

TEST_F(Clocks, BoundAGraphAndItsKernelsByTheWholeCall) {
  const Measurement m = Take(Kernel(200us, InGraph(0.5)));
  for (const char* metric : {"gpu_time", "span_time", "kernel_time", "kernel_time[kernel]"})
    EXPECT_THAT(Read(m, metric), Holds(200us, 0.02)) << metric;
  EXPECT_NEAR(Details(m).breakdown.at(0).longest / 1us, 200, 1.1);
}

TEST_F(Clocks, GiveSeveralKernelsOfAGraphNoMoreThanTheirCall) {
  const Measurement m = Take([&] {
    gpu.Launch("first", 200us, InGraph(0.5));
    gpu.Launch("second", 100us, InGraph(0.5));
  });
  EXPECT_NEAR(Micro(m, "kernel_time"), 300, 1.1);
  EXPECT_THAT(Read(m, "kernel_time[first]"), Holds(200us, 1));
  EXPECT_THAT(Read(m, "kernel_time[second]"), Holds(100us, 1));
}

TEST_F(Clocks, BoundAGraphByTheHostWhereNoEventCanEncloseIt) {
  gpu.has_second_context = true;
  EXPECT_THAT(Read(Take(Kernel(90us, InGraph(0.85)))), Holds(90us, 0.4));
  gpu.has_second_context = false;
  EXPECT_THAT(Read(Take(Kernel(90us, InGraph(0.85)))), Holds(90us, 0.05));
}

TEST_F(Clocks, DoNotTakeAGraphsOwnGapsForWork) {
  const Measurement m = Take([&] {
    gpu.Launch("first", 5us, InGraph());
    gpu.Hide(4us);
    gpu.Launch("slowed", 20us, InGraph(0.4));
  });
  EXPECT_THAT(Read(m), Holds(25us, 0.3));
}

TEST_F(Clocks, DoNotMakeStreamsOverlapThatTheHostKeepsApart) {
  const Measurement m = Take([&] {
    gpu.Launch("a", 100us, InGraph(0.2));
    gpu.Sleep(150us);
    gpu.Launch("b", 100us, {0, 2});
  });
  EXPECT_THAT(Read(m), Holds(200us, 0.5));
  EXPECT_GE(Micro(m), 200);
}

TEST_F(Clocks, LeaveOverlappingKernelsOverlapped) {
  const Measurement m = Take([&] {
    gpu.Launch("a", 100us);
    gpu.Launch("b", 100us, {0, 2});
  });
  EXPECT_NEAR(Micro(m), 104, kExact);
  EXPECT_NEAR(Micro(m, "kernel_time"), 200, kExact);
}

TEST_F(Clocks, LeaveOneCallUncertainOnlyInTheKernelsThatTracingMaySlow) {
  const Measurement m = TraceOnce([&] {
    gpu.Launch("tiny", 200us, {0.5});
    gpu.Launch("fine", 100us);
  });
  EXPECT_EQ(Under(m, "kernel_time[tiny] <= 250us").verdict(), Verdict::kInvalid);
  EXPECT_EQ(Under(m, "kernel_time[fine] <= 99us").verdict(), Verdict::kFail);
  EXPECT_THAT(Read(m), Holds(300us, 0.5));
}

// The whole sampler, with another order of the clocks and another start in the cycle each time.
TEST_F(Clocks, HoldTheMeanOfAnyCycleInTheirIntervals) {
  std::mt19937 random(7);
  for (int period = 2; period <= 24; ++period) {
    for (const How how : {How(), How{0.4}, InGraph(0.4)}) {
      const int slow = 1 + static_cast<int>(random() % static_cast<unsigned>(period - 1));
      const Nanoseconds length = 30us + Nanoseconds(random() % 600'000);
      const int factor = 2 + static_cast<int>(random() % 8);
      int call = static_cast<int>(random() % 100);
      const Measurement m = Take(
          [&] { gpu.Launch("kernel", call++ % period < slow ? factor * length : length, how); });
      const Seconds mean = Seconds(length) * (1 + (factor - 1.0) * slow / period);
      EXPECT_THAT(Read(m), Holds(mean, 1)) << slow << " of " << period;
      EXPECT_THAT(Read(m, "host_time"), Holds(mean + 9us, 1)) << slow << " of " << period;
    }
  }
}

TEST_F(Clocks, DoNotTakeOneLaunchOfAKernelForThoseInAGraph) {
  How in_graph = InGraph();
  in_graph.blocks = 1000;
  const Measurement m = Take([&] {
    gpu.Launch("kernel", 2us, {0.1});
    for (int i = 0; i < 30; ++i) gpu.Launch("kernel", 20us, in_graph);
  });
  EXPECT_THAT(Read(m), Holds(602us, 0.06));
}

TEST_F(Clocks, AreSureOfStreamsThatAreTooFarApartToOverlap) {
  const auto apart_by = [&](Nanoseconds pause) {
    return Read(Take([&] {
      gpu.Launch("a", 10us);
      gpu.Sleep(pause);
      gpu.Launch("b", 10us, {0, 2});
    }));
  };
  EXPECT_THAT(apart_by(20us), Holds(20us, 0.001));
  EXPECT_NEAR(apart_by(6us).low, 17e-6, 1e-9);
}

TEST_F(Clocks, MeetOneSlowCallInAnyCycleOfUpTo16WhereverItFalls) {
  for (int period = 2; period <= 16; ++period) {
    for (int phase = 0; phase < period; ++phase) {
      int call = phase;
      const Measurement m =
          Take([&] { gpu.Launch("kernel", call++ % period == 0 ? 2200us : 200us); });
      EXPECT_THAT(Read(m), Holds(200us + Seconds(2ms) / period, 0.5)) << period << ' ' << phase;
    }
  }
}

TEST_F(Clocks, LeaveOutOneSlowCallButNotOneThatDidOtherWork) {
  const auto with_rare = [&](const char* name) {
    int traced = 0;
    const auto body = [&] {
      const bool is_rare = gpu.mode == TraceMode::kConcurrent && ++traced == 9;
      gpu.Launch(is_rare ? name : "kernel", is_rare ? 2200us : 200us);
    };
    return Take(body, Options().Samples(20));
  };
  const Measurement slow = with_rare("kernel");
  EXPECT_NEAR(Micro(slow), 200, kExact);
  EXPECT_THAT(Messages(slow), ElementsAre(Says("One call took 2.2 ms")));
  EXPECT_NEAR(Micro(with_rare("rebuild"), "kernel_time[rebuild]"), 110, kExact);
}

TEST_F(Clocks, DoNotShareAKernelsBiasOutAmongRanges) {
  const Measurement m = Take([&] {
    gpu.ranges = {"slowed"};
    gpu.Launch("kernel", 100us, {0.4});
    gpu.ranges = {"plain"};
    gpu.Launch("kernel", 100us);
    gpu.ranges = {};
  });
  for (const char* range : {"range_time[slowed]", "range_time[plain]"})
    EXPECT_THAT(Read(m, range), Holds(100us, 0.25)) << range;
}

TEST_F(Clocks, AreNeitherSlowerNorLessSureForLaunchesThatGoUntimed) {
  Take(Kernel(20us));  // Calibrates.
  gpu.untimed_period = 5;
  const Nanoseconds start = gpu.elapsed();
  EXPECT_THAT(Read(Take(Kernel(50us, {0.1}))), Holds(50us, 0.005));
  EXPECT_LT(gpu.elapsed() - start, 10ms);
}

}  // namespace
}  // namespace kernelgate::internal
