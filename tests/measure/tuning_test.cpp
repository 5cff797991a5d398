#include <cmath>
#include <sstream>

#include "formats/console_row.hpp"
#include "tests/support/fake_meter.hpp"

namespace kernelgate::internal {
namespace {

class Tuning : public FakeMeter {
 protected:
  void SetUp() override { gpu.SetPeaks(); }

  std::string Shown(const Measurement& measurement) const {
    std::ostringstream out;
    PrintRow(Under(measurement, "samples > 0"), out);
    return Exited{0, out.str(), ""}.all();
  }

  // A body whose output is wrong in the calls that `is_wrong` picks by their number.
  Measurement Verified(const std::function<bool(int)>& is_wrong, Options options = {}) {
    calls = 0;
    const auto body = [&] {
      ++calls;
      gpu.Launch("kernel", 20us);
    };
    return Take(body, options.Verify([&] { return !is_wrong(calls); }));
  }

  int calls = 0;
};

TEST_F(Tuning, VerifyIsInNoMetric) {
  int checks = 0;
  const Measurement m = Take(Kernel(20us), Options().Verify([&] {
    gpu.Launch("compare", 300us);
    gpu.ReadBack();
    return ++checks > 0;
  }));
  EXPECT_GE(checks, 4);
  EXPECT_NEAR(Micro(m), 20, kExact);
  EXPECT_NEAR(Micro(m, "host_time"), Micro(Take(Kernel(20us)), "host_time"), kExact);
  EXPECT_EQ(Value(m, "kernel_count"), 1);
  EXPECT_EQ(Value(m, "sync_count"), 0);
}

TEST_F(Tuning, AWrongOutputFailsTheRowWheneverItComes) {
  ASSERT_EQ(Reason(Verified([](int) { return false; })), "");
  const int last = calls;
  EXPECT_THAT(Reason(Verified([&](int call) { return call == last; })), Says("the last call"));
  EXPECT_THAT(Reason(Verified([](int call) { return call == 1; })), Says("the first call"));
  for (const int period : {2, 3, 4}) {
    for (int phase = 0; phase < period; ++phase) {
      const Measurement m =
          Verified([&](int call) { return call > 1 && call < last && call % period == phase; });
      EXPECT_THAT(Reason(m), Says("The output is wrong", "a timed call")) << period << phase;
      EXPECT_EQ(Under(m, "gpu_time < 1s").verdict(), Verdict::kFail);
      EXPECT_FALSE(m.seen.times);
    }
  }
}

TEST_F(Tuning, VerifyMayThrowAndAlsoRunsUntracedOrOnce) {
  const Options throwing =
      Options().Verify([]() -> bool { throw std::runtime_error("c[7] is 0"); });
  EXPECT_THAT(Reason(Take(Kernel(5us), throwing)), Says("Verify", "c[7] is 0"));
  const Options wrong = Options().Verify([] { return true; }).Verify([] { return false; });
  EXPECT_TRUE(
      meter.Take(Kernel(5us), wrong.values(), "", Origin::kTrace).Ended(Failure::Kind::kFailed));
  settings.trace = false;
  EXPECT_TRUE(Take(Kernel(5us), wrong).Ended(Failure::Kind::kFailed));
}

TEST_F(Tuning, VerifySeesTheBodysOutputAndNeitherResetsNorTheRivals) {
  char writer = ' ';
  std::set<char> seen;
  const auto writing = [&](char who) {
    return [&, who] {
      writer = who;
      gpu.Launch("kernel", 20us);
    };
  };
  const Options options =
      Options().Reset(writing('r')).Versus("other", writing('v')).Explain().Verify([&] {
        seen.insert(writer);
        return true;
      });
  EXPECT_EQ(Reason(Take(writing('b'), options)), "");
  EXPECT_THAT(seen, ElementsAre('b'));
}

TEST_F(Tuning, OnlyTheFirstBodyIsInTheOtherMetrics) {
  const Measurement m = Take(Kernel(40us), Options().Versus("two", [&] {
    gpu.Launch("other", 10us);
    gpu.Memset(64, 20us);
  }));
  EXPECT_NEAR(Micro(m), 40, kExact);
  EXPECT_NEAR(Micro(m, "versus_time"), 30, kExact);
  EXPECT_EQ(Value(m, "kernel_count") + Value(m, "memset_count"), 1);
  EXPECT_EQ(Under(m, "speedup >= 0.7").verdict(), Verdict::kPass);
  EXPECT_THAT(Under(m, "speedup >= 0.8").Problems(), ElementsAre(Says("speedup 0.75")));
  EXPECT_THAT(Shown(m), Says("speedup 0.75 over two, which takes 30 us"));
  EXPECT_EQ(Under(Take(Kernel(5us)), "speedup >= 0.7").verdict(), Verdict::kInvalid);
}

TEST_F(Tuning, TheRivalIsTimedAndDoubtedLikeTheBody) {
  const auto two = [&] {
    gpu.Launch("big", 90us);
    gpu.Launch("small", 10us);
  };
  const Options of_small = Options().Time("kernel_time[small]");
  EXPECT_NEAR(Value(Take(two, Options(of_small).Versus("itself", two)), "speedup"), 1, kExact);
  EXPECT_EQ(
      Under(Take(two, Options(of_small).Versus("other", Kernel(50us))), "speedup > 1").verdict(),
      Verdict::kInvalid);
  const auto uneven = [&] { gpu.Launch("kernel", ++calls % 2 == 0 ? 20us : 400us); };
  EXPECT_THAT(Messages(Take(two, Options().Versus("it", uneven))),
              Contains(Says("Versus 'it'", "Its calls take from")));
}

TEST_F(Tuning, KernelsThatSwapPlacesGetNoCountersOfTheirOwn) {
  const auto body = [&] {
    const bool swaps = ++calls % 4 == 0;
    gpu.Launch(swaps ? "small" : "big", swaps ? 10us : 90us);
    gpu.Launch(swaps ? "big" : "small", swaps ? 90us : 10us);
  };
  EXPECT_THAT(
      Under(Take(body, Options().Counters({"instructions"})), "instructions[big] < 20k").Problems(),
      ElementsAre(Says("cannot be told apart")));
}

TEST_F(Tuning, TakingTurnsCancelsADrift) {
  const auto slowing = [&] { gpu.Launch("kernel", 50us + gpu.elapsed() / 20'000); };
  EXPECT_NEAR(Value(Take(slowing, Options().Versus("itself", slowing)), "speedup"), 1, 0.01);
}

TEST_F(Tuning, ARivalThatCannotBeTrustedPassesNoLimit) {
  const auto against = [&](const Body& rival) {
    return Under(Take(Kernel(20us), Options().Versus("it", rival)), "speedup >= 0.1");
  };
  EXPECT_THAT(against([] {}).Problems(), ElementsAre(Says("Versus 'it'", "no GPU work")));
  EXPECT_THAT(against([] { throw std::runtime_error("no handle"); }).Problems(),
              ElementsAre(Says("Versus 'it'", "no handle")));
  EXPECT_EQ(against(Kernel(20us, {0, 1, false, {}, 0, 0, 1, true})).verdict(), Verdict::kInvalid);
}

TEST_F(Tuning, BadOptionsNameTheirCause) {
  const auto reason = [&](const Options& options) { return Reason(Take(Kernel(5us), options)); };
  for (const double amount : {0.0, -4.0, HUGE_VAL, std::nan("")})
    EXPECT_THAT(reason(Options().Flops(amount)), Says("finite amount above 0"));
  EXPECT_THAT(reason(Options().Verify({})), Says("Verify has an empty function"));
  EXPECT_THAT(reason(Options().Versus("a", {})), Says("Versus has an empty function"));
  EXPECT_THAT(reason(Options().Versus("a", [] {}).Versus("b", [] {})), Says("given twice"));
}

TEST_F(Tuning, RatesHaveUnitsAndTheNearerPeak) {
  const Measurement m = Take(Kernel(100us), Options().Flops(5.1e9).Bytes(1e7));
  EXPECT_THAT(Shown(m), Says("51 TFLOP/s (76% of fp32 peak), 100 GB/s, noise"));
  EXPECT_EQ(Under(m, "flops_per_second >= 50 TFLOP/s").verdict(), Verdict::kPass);
  EXPECT_THAT(Under(m, "flops_per_second >= 60000GFLOP/s").Problems(),
              ElementsAre(Says("51 TFLOP/s, limit >= 60 TFLOP/s")));
  EXPECT_EQ(Under(m, "flops_per_second >= 50").verdict(), Verdict::kInvalid);
  EXPECT_EQ(Under(m, "bandwidth_pct >= 9.9%").verdict(), Verdict::kPass);
}

TEST_F(Tuning, ARateOverThePeakIsExplainedOrDoubted) {
  const Measurement cached = Take(Kernel(10us), Options().Bytes(2e7).HotCache());
  EXPECT_THAT(Shown(cached), Says("note: 2 TB/s is over the memory's peak", "L2 cache"));
  EXPECT_EQ(Under(cached, "bandwidth_pct >= 80%").verdict(), Verdict::kPass);
  const Measurement impossible = Take(Kernel(1ms), Options().Bytes(2e9).Flops(1e13));
  EXPECT_THAT(Shown(impossible), Says("by more than L2 can", "by more than tensor cores can"));
  EXPECT_EQ(Under(impossible, "bandwidth_pct >= 80%").verdict(), Verdict::kUnsure);
  EXPECT_EQ(Under(impossible, "flops_per_second >= 1 TFLOP/s").verdict(), Verdict::kUnsure);
}

TEST_F(Tuning, ABenchmarksOwnCounterKeepsTheNameOfANewMetric) {
  const Judged row = Under(Take(Kernel(5us)), "speedup == 3", {{"speedup", 3}, {"waves", 9}});
  EXPECT_EQ(row.verdict(), Verdict::kPass);
  EXPECT_EQ(row->values.at("waves"), 9);
  EXPECT_EQ(
      OwnCounters(*Under(Take(Kernel(5us)), "samples > 0", {{"speedup[fp16]", 2}, {"waves[x]", 1}})
                       .observation)
          .size(),
      2);
  gpu.PlantConflicts("kernel");
  EXPECT_EQ(Under(Take(Kernel(50us), Options().Explain()), "bank_conflicts[kernel] == 0",
                  {{"bank_conflicts", 0}})
                .verdict(),
            Verdict::kFail);
}

TEST_F(Tuning, OneKernelShowsItsLaunchInThePlaceOfATable) {
  const Measurement m = Take(Kernel(20us, {0, 1, false, {64, 0, 2048}, 0, 0, 6336}));
  EXPECT_THAT(Shown(m),
              AllOf(Says("kernel: grid 6336, block 1, 64 registers, 2 KiB shared, 1.5 waves"),
                    Not(HasSubstr("Calls"))));
  EXPECT_EQ(Value(m, "waves[kernel]"), 1.5);
}

TEST_F(Tuning, CountersAndFindingsBelongToTheirKernel) {
  gpu.PlantConflicts("b");
  const How wide = {0, 1, false, {}, 0, 0, 132 * 32};
  const auto body = [&] {
    gpu.Launch("a", 300us, wide);
    gpu.Launch("b", 100us, wide);
    gpu.Launch("minor", 6us);
  };
  const Measurement m = Take(body, Options().Explain().Counters({"instructions"}));
  EXPECT_EQ(Value(m, "bank_conflicts[a]"), 0);
  EXPECT_EQ(Value(m, "bank_conflicts[b]"), 8.1e5);
  EXPECT_EQ(Value(m, "instructions[?]"), 400'000);
  EXPECT_NEAR(Value(m, "compute_pct[?]"), (3 * 80 + 10) / 4.0, kExact);
  EXPECT_THAT(ExplanationLines(Details(m)),
              ElementsAre(Says("a: bound by arithmetic", "compute at 80%"),
                          Says("b: bound by memory"), Says("1. bank conflicts: 90%")));
  EXPECT_NEAR(Micro(m), 406, kExact);

  const Measurement limited = Take(body, Options().Limit("bank_conflicts[b] == 0"));
  EXPECT_EQ(Under(limited, "samples > 0").verdict(), Verdict::kFail);
  EXPECT_EQ(Under(limited, "bank_conflicts[c] == 0").verdict(), Verdict::kInvalid);
}

TEST_F(Tuning, WithoutCountersTheShapeOfTheLaunchIsStillJudged) {
  gpu.no_counters = "Denied.";
  const Measurement m = Take(Kernel(50us, {0, 1, false, {}, 0, 0, 64}), Options().Explain());
  EXPECT_THAT(Shown(m),
              Says("no hardware counters", "too few blocks: 64 blocks for 132 SMs", "Denied."));
  EXPECT_EQ(Under(m, "gpu_time < 1s").verdict(), Verdict::kPass);
  EXPECT_EQ(Under(m, "compute_pct > 1%").verdict(), Verdict::kInvalid);
}

TEST_F(Tuning, ARivalThatTheHostBoundsIsComparedBySpanUnlessATimeWasChosen) {
  const Options versus = Options().Versus("eager", [&] {
    for (int i = 0; i < 100; ++i) gpu.Launch("kernel", 1us);
  });
  const Measurement m = Take(Kernel(110us), versus);
  EXPECT_NEAR(Value(m, "speedup"), 397.0 / 110, 0.01);
  EXPECT_THAT(Shown(m), Says("by span_time", "Versus 'eager': The host is the bound"));
  EXPECT_NEAR(Value(Take(Kernel(110us), Options(versus).Time("gpu_time")), "speedup"), 100.0 / 110,
              0.01);
}

}  // namespace
}  // namespace kernelgate::internal
