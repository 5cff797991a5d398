#include <cmath>
#include <random>

#include "tests/support/fake_meter.hpp"

namespace kernelgate::internal {
namespace {

using Repeating = FakeMeter;

TEST_F(Repeating, ReportsEveryMetricPerCall) {
  const Measurement m = Take([&] {
    gpu.Copy(Direction::kHostToDevice, 1000, 30us);
    gpu.Memset(64, 5us);
    gpu.Launch("a", 10us);
    gpu.Launch("b", 20us);
    gpu.Synchronize();
    gpu.Copy(Direction::kDeviceToHost, 8, 2us);
  });
  const Values expected = {{"kernel_count", 2}, {"memcpy_count", 2},  {"memcpy_bytes", 1008},
                           {"h2d_bytes", 1000}, {"d2h_count", 1},     {"d2d_count", 0},
                           {"memset_count", 1}, {"memset_bytes", 64}, {"sm_clock", 2e9},
                           {"noise_pct", 0},    {"trace_bias_pct", 0}};
  EXPECT_THAT(m.seen.values, testing::IsSupersetOf(expected));
  EXPECT_NEAR(Micro(m), 67, kExact);
  EXPECT_NEAR(Micro(m, "span_time"), 76, kExact);
  EXPECT_NEAR(Micro(m, "host_time"), 85, kExact);
  EXPECT_NEAR(Micro(m, "kernel_time"), 30, kExact);
  EXPECT_NEAR(Micro(m, "kernel_time[b]"), 20, kExact);
  EXPECT_NEAR(Micro(m, "memcpy_time"), 32, kExact);
  EXPECT_THAT(Messages(m), IsEmpty());
  EXPECT_EQ(gpu.mode, TraceMode::kOff);
}

TEST_F(Repeating, LeavesHostTimeOutOfGpuTime) {
  const Measurement m = Take([&] {
    gpu.Sleep(200us);
    gpu.Launch("kernel", 10us);
  });
  EXPECT_NEAR(Micro(m), 10, kExact);
  EXPECT_NEAR(Micro(m, "host_time"), 219, kExact);
}

TEST_F(Repeating, ResetsAndThenFlushesBeforeEachCall) {
  int calls = 0;
  int resets = 0;
  const auto reset = [&] {
    EXPECT_EQ(gpu.flushes, resets++);
    gpu.Memset(64, 5us);
  };
  const auto body = [&] {
    ++calls;
    EXPECT_EQ(std::pair(resets, gpu.flushes), std::pair(calls, calls));
    gpu.Launch("kernel", 10us);
  };
  const Measurement m = Take(body, Options().Reset(reset));
  EXPECT_EQ(Value(m, "memset_count"), 0);
  EXPECT_EQ(Value(m, "kernel_count"), 1);
}

TEST_F(Repeating, DoesNotFlushAHotCache) {
  EXPECT_EQ(Details(Take(Kernel(10us), Options().HotCache())).cache, CacheMode::kHot);
  EXPECT_EQ(gpu.flushes, 0);
}

TEST_F(Repeating, KeepsFirstUseCostsOutOfTheSamples) {
  bool first = true;
  const Measurement m = Take([&] {
    if (std::exchange(first, false)) {
      gpu.Sleep(3s);
      gpu.Launch("load", 1us, {0, 7});
    }
    gpu.Launch("kernel", 10us);
  });
  EXPECT_EQ(Value(m, "kernel_count"), 1);
  EXPECT_GE(Value(m, "samples"), 16);
  EXPECT_FALSE(Details(m).has_overlap);
}

TEST_F(Repeating, TakesMoreSamplesOfANoisyKernel) {
  std::mt19937 random(1);
  const Measurement steady = Take(Kernel(50us));
  const Measurement noisy =
      Take([&] { gpu.Launch("kernel", Nanoseconds(45000 + random() % 10000)); });
  EXPECT_GT(Value(noisy, "samples"), 1.3 * Value(steady, "samples"));
  EXPECT_NEAR(Micro(noisy), 50, 1);
  EXPECT_NEAR(Value(noisy, "noise_pct"), 10, 2);
}

TEST_F(Repeating, EndsWithin50MsForKernelsUpTo300Us) {
  std::mt19937 random(1);
  Take(Kernel(1us));  // Calibrates.
  for (const unsigned length : {1000U, 30000U, 300000U}) {
    const Nanoseconds start = gpu.elapsed();
    Take([&] { gpu.Launch("kernel", Nanoseconds(length - random() % (length / 2))); });
    EXPECT_LE(gpu.elapsed() - start, 45ms) << length;
  }
}

TEST_F(Repeating, CountsResetAgainstTheCap) {
  Take(Kernel(1us));
  const Nanoseconds start = gpu.elapsed();
  const Options options = Options().Reset([&] { gpu.Sleep(10ms); }).MaxTime(200ms).Samples(1000);
  EXPECT_LT(Value(Take(Kernel(10us), options), "samples"), 20);
  EXPECT_LE(gpu.elapsed() - start,
            250ms);  // The warm-up and the call stacks take three more calls.
}

TEST_F(Repeating, CallsATwoSecondBodyAHandfulOfTimes) {
  int calls = 0;
  const Measurement m = Take([&] {
    ++calls;
    gpu.Launch("kernel", 2s);
  });
  EXPECT_EQ(calls, 4);
  EXPECT_EQ(Value(m, "samples"), 3);
}

TEST_F(Repeating, HoldsTheRecordsOfOneLongCallAtATime) {
  const Measurement m = Take([&] {
    for (int i = 0; i < 5000; ++i) gpu.Launch("kernel", 1us);
  });
  EXPECT_EQ(Value(m, "kernel_count"), 5000);
  EXPECT_LT(gpu.most_records, 5010);
}

TEST_F(Repeating, TakesExactlyTheSamplesAskedFor) {
  for (const int samples : {1, 2, 7, 1000}) {
    EXPECT_EQ(Value(Take(Kernel(100us), Options().Samples(samples)), "samples"), samples);
  }
}

TEST_F(Repeating, WarmsUpUntilTheKernelHasSettled) {
  const Body throttling = [&] { gpu.Launch("gemm", gpu.elapsed() < 1s ? 1300us : 1500us); };
  EXPECT_NEAR(Micro(Take(throttling)), 1300, kExact);
  EXPECT_NEAR(Micro(Take(throttling, Options().WarmUp(1s))), 1500, kExact);
}

TEST_F(Repeating, ReportsDrift) {
  Nanoseconds length = 20us;
  EXPECT_THAT(Messages(Take([&] { gpu.Launch("kernel", length += 50ns); })),
              Contains(Says("drifted from", "--gpu_warmup")));
}

TEST_F(Repeating, SaysWhereCallsDiffer) {
  int call = 0;
  EXPECT_THAT(Messages(Take([&] { gpu.Launch("kernel", ++call % 2 == 0 ? 10us : 30us); })),
              Contains(Says("from 10 us to 30 us of gpu_time")));
}

TEST_F(Repeating, ReportsCountsThatVary) {
  int call = 0;
  const Measurement m = Take([&] {
    gpu.Launch("kernel", 10us);
    if (++call % 10 == 0) gpu.Copy(Direction::kDeviceToHost, 4, 1us);
  });
  EXPECT_EQ(Value(m, "memcpy_count"), 1);
  EXPECT_THAT(Messages(m), Contains(Says("memcpy_count from 0 to 1")));
}

TEST_F(Repeating, WarnsOfThrottlingAndOfAMovingClock) {
  EXPECT_THAT(Messages(Take([&] {
                gpu.sm_clock -= 5e6;
                gpu.Launch("kernel", 10us);
              })),
              Contains(Says("SM clock moved")));
  gpu.throttling = {"power limit"};
  EXPECT_THAT(Messages(Take(Kernel(10us))), Contains(Says("throttled (power limit)")));
}

TEST_F(Repeating, KeepsOnlyCountsBesideAnotherProcess) {
  gpu.Share(0, 4242);
  const Measurement m = Take(Kernel(10us));
  EXPECT_EQ(Value(m, "kernel_count"), 1);
  EXPECT_THAT(ErrorOf([&] { Micro(m); }), Says("Another process (pid 4242) holds the GPU"));
  EXPECT_EQ(m.seen.values.count("gpu_time"), 0);
  settings.idle = IdleProcesses::kAllow;
  EXPECT_NEAR(Micro(Take(Kernel(10us))), 10, kExact);
}

TEST_F(Repeating, NoticesAHiddenProcessByTheWaitForTheGpu) {
  settings.idle = IdleProcesses::kAllow;
  gpu.turn_delay = 2ms;
  EXPECT_EQ(Reason(Take(Kernel(10us))), "") << "A slow host is no other process.";
  gpu.pause = 2ms;
  EXPECT_THAT(Reason(Take(Kernel(10us))), Says("Another process is using the GPU", "for 2 ms"));
}

TEST_F(Repeating, TakesCallStacksOnlyOutsideTheSamples) {
  std::vector<CallbackLevel> seen;
  const auto body = [&] {
    if (seen.empty() || seen.back() != gpu.level) seen.push_back(gpu.level);
    gpu.Launch("kernel", 10us);
  };
  Take(body);
  EXPECT_THAT(seen, ElementsAre(CallbackLevel::kCalls, CallbackLevel::kStacks));
}

TEST_F(Repeating, IsBriefWhereAllCallsAgreeAndGoesOnWhereAnyClockSeesThemDiffer) {
  const auto wall_time = [&](const Body& body, const Options& options = {}) {
    const Nanoseconds start = gpu.elapsed();
    Take(body, options);
    return gpu.elapsed() - start;
  };
  const Body plain = Kernel(10us);
  wall_time(plain);
  EXPECT_LT(wall_time(plain), 5ms);
  EXPECT_LT(wall_time(plain, Options().Precision(2)), 2ms);
  EXPECT_GT(wall_time(plain, Options().Verify([] { return true; })), 15ms);
  for (const TraceMode mode : {TraceMode::kConcurrent, TraceMode::kCallsOnly}) {
    int call = 0;
    const Body uneven = [&] {
      if (gpu.mode == mode && ++call % 8 == 0) gpu.Sleep(500us);
      plain();
    };
    EXPECT_GT(wall_time(uneven), 35ms);
  }
}

TEST_F(Repeating, SamplesNoisyWorkUntilItHasThePrecisionAskedFor) {
  std::mt19937 random(1);
  const Body noisy = [&] { gpu.Launch("kernel", Nanoseconds(49'000 + random() % 2'000)); };
  for (const double percent : {0.2, 0.5, 2.0}) {
    int within = 0;
    for (int run = 0; run < 20; ++run) {
      const double error = Micro(Take(noisy, Options().Precision(percent))) / 50 - 1;
      within += 100 * std::abs(error) <= percent ? 1 : 0;
    }
    EXPECT_GE(within, 18) << percent;
  }
}

TEST_F(Repeating, StillRemovesBiasAtACoarsePrecision) {
  const Body slowed = [&] { gpu.Launch("kernel", 200us, {0.4}); };
  EXPECT_NEAR(Micro(Take(slowed, Options().Precision(2))), 200, 1);
}

TEST_F(Repeating, RefusesAPrecisionThatIsNone) {
  for (const double percent : {0.0, -1.0, 101.0, std::nan("")}) {
    EXPECT_THAT(Reason(Take([&] { gpu.Launch("kernel", 10us); }, Options().Precision(percent))),
                Says("Options::Precision"));
  }
}

TEST_F(Repeating, MeetsRareWorkWhereACountIsLimited) {
  for (int period = 30; period <= 75; ++period) {
    int call = 0;
    const Body body = [&] {
      gpu.Launch("kernel", 100us);
      if (++call % period == 0) gpu.Allocate(8);
    };
    EXPECT_EQ(Value(Take(body, Options().Limit("alloc_count == 0")), "alloc_count"), 1) << period;
  }
}

TEST_F(Repeating, JudgesALimitByTheIntervalOfANoisyTime) {
  std::mt19937 random(1);
  const Body noisy = [&] { gpu.Launch("kernel", Nanoseconds(40'000 + random() % 20'000)); };
  const Measurement m = Take(noisy, Options().Samples(20));
  EXPECT_THAT(Under(m, "gpu_time < 50us").Problems(), ElementsAre(Says("lies anywhere from")));
  EXPECT_EQ(Under(m, "gpu_time < 60us").verdict(), Verdict::kPass);
  EXPECT_EQ(Under(m, "gpu_time < 40us").verdict(), Verdict::kFail);
}

}  // namespace
}  // namespace kernelgate::internal
