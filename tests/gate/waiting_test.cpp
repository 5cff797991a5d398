// The gate fails what makes a user wait, and nothing that got better.

#include "formats/limits_file.hpp"
#include "formats/result_file.hpp"
#include "formats/result_reader.hpp"
#include "gate/baseline.hpp"
#include "gate/comparison.hpp"
#include "tests/support/fake_meter.hpp"

namespace kernelgate::internal {
namespace {

class Waiting : public FakeMeter {
 protected:
  using Moved = Change::Kind;

  // The body can tell the processes apart by `run`.
  Report Runs(const Body& body, int count = 10, Origin origin = Origin::kMeasure) {
    Report report;
    for (run = 0; run < count; ++run) {
      const Measurement measurement =
          origin == Origin::kTrace ? TraceOnce(body) : Take(body, options);
      report.judged.emplace_back(JudgeMeasurement(measurement, {"A"}, {})).process = run;
    }
    return ParseResult(ResultJson(report));
  }

  Report Baseline(const Body& body) {
    Report report = Runs(body, 5);
    return ParseResult(ResultJson(ReportOf(MakeBaselineRows(policy, report))));
  }

  Change Compare(const Report& before, Report after) const {
    CompareWithBaseline(before, policy, {Scope::Of::kAllExecutables}, after);
    return after.changes.at(0);
  }

  Change InTurns(const Report& before, Report after) const {
    CompareWithBaseline(before, policy, {Scope::Of::kOldProgram}, after);
    return after.changes.at(0);
  }

  Change Against(const Body& before, const Body& after) {
    const Report old = Runs(before);
    return Compare(old, Runs(after));
  }

  Change AsTests(const Body& before, const Body& after) {
    const Report old = Runs(before, 10, Origin::kTrace);
    return InTurns(old, Runs(after, 10, Origin::kTrace));
  }

  // Two kernels, with something in between.
  Body Around(const Body& middle, Nanoseconds each = 100us) {
    return [this, middle, each] {
      gpu.Launch("first", each);
      middle();
      gpu.Launch("second", each);
    };
  }

  void UseRules(const std::string& rules) {
    policy.rules = Rules(ParseRules("rules: " + rules, "test"));
  }

  Policy policy;
  Options options = Options().Samples(5).WarmUp(0s);
  int run = 0;
  const Body plain = Around([] {});
  const Body stalled = Around([&] { gpu.Sleep(1ms); });
};

TEST_F(Waiting, OnTheHostFailsOnceConfirmedAndNamesItsGap) {
  const Change change = Compare(Baseline(plain), Runs(stalled));
  EXPECT_EQ(change.kind, Moved::kRegressed);
  EXPECT_THAT(change.findings, ElementsAre(Says("host_time 1.11 ms, was 209 us", "10 runs")));
  EXPECT_THAT(change.CauseLines(), ElementsAre(Says("the GPU idles 904 us between first and second",
                                                    "host's own code")));

  const Change once = Compare(Runs(plain, 1), Runs(stalled, 1));
  EXPECT_EQ(once.kind, Moved::kUnsure);
  EXPECT_EQ(InTurns(Runs(plain, 3), Runs(stalled, 3)).rerun, "A");
  EXPECT_EQ(Compare(Runs(stalled, 1), Runs(plain, 1)).kind, Moved::kSame);
  EXPECT_EQ(Against(stalled, plain).kind, Moved::kBetter);
}

TEST_F(Waiting, NeedsBothATenthAndTwentyMicroseconds) {
  const auto kind = [&](Nanoseconds length, Nanoseconds stall) {
    return Against(Kernel(length),
                   [&] {
                     gpu.Sleep(stall);
                     gpu.Launch("kernel", length);
                   })
        .kind;
  };
  EXPECT_EQ(kind(10us, 19us), Moved::kSame);
  EXPECT_EQ(kind(10us, 21us), Moved::kRegressed);
  EXPECT_EQ(kind(991us, 99us), Moved::kSame);
  EXPECT_EQ(kind(991us, 101us), Moved::kRegressed);
}

TEST_F(Waiting, ForAllocationsNamesTheCallsInTheGap) {
  const Change change = Against(plain, Around([&] {
                                  gpu.Allocate(64 << 20);
                                  gpu.Wait();
                                  gpu.Sleep(300us);
                                }));
  EXPECT_THAT(change.findings, ElementsAre(Says("host_time"), Says("sync_count 1, was 0"),
                                           Says("alloc_count 1, was 0")));
  EXPECT_THAT(change.CauseLines(),
              ElementsAre(Says("between first and second", "64 MiB, by cudaMalloc",
                               "1 x cudaDeviceSynchronize")));
}

TEST_F(Waiting, LessLetsMoreWorkPassButNoMoreStalls) {
  const Body split = Around([] {}, 20us);
  const Change change = Against(Kernel(100us), split);
  EXPECT_EQ(change.kind, Moved::kBetter);
  EXPECT_THAT(change.findings, Contains(Says("kernel_count 2, was 1", "the row is faster")));
  EXPECT_EQ(Against(Kernel(100us), Around([] {}, 50us)).kind, Moved::kRegressed);
  EXPECT_EQ(Against(Kernel(100us), Around([&] { gpu.Sleep(1ms); }, 20us)).kind, Moved::kRegressed);

  const std::map<std::string, Body> stalls = {
      {"sync_count", [&] { gpu.Wait(); }},
      {"alloc_count", [&] { gpu.Allocate(4); }},
      {"pageable_count",
       [&] { gpu.Copy(Direction::kHostToDevice, 4, 1us, MemoryKind::kPageable); }}};
  for (const auto& [metric, stall] : stalls) {
    const Change worse = Against(Kernel(100us), Around(stall, 20us));
    EXPECT_EQ(worse.kind, Moved::kRegressed);
    EXPECT_THAT(worse.findings, ElementsAre(metric + " 1, was 0"));
  }
  UseRules("[{match: A, compare: [kernel_count]}]");
  EXPECT_THAT(Against(Kernel(100us), split).findings, ElementsAre(Says("kernel_count 2, was 1")));
}

TEST_F(Waiting, LessOnTheGpuIsNotEnoughForMoreWork) {
  const Body launches = [&] {
    for (int i = 0; i < 5; ++i) gpu.Launch("part", 1us);
  };
  const Change change = Against(Kernel(10us), launches);
  EXPECT_EQ(change.kind, Moved::kRegressed);
  EXPECT_THAT(change.findings, Contains(Says("faster on the GPU, but slower on the host")));
  EXPECT_EQ(Compare(Runs(Kernel(100us), 1), Runs(Around([] {}, 20us), 1)).kind, Moved::kUnsure);
}

TEST_F(Waiting, InOneTracedCallMayBeALoadedHostsDoingAgainstAStoredBaseline) {
  const auto traced = [&](Nanoseconds stall, bool ran_first = false) {
    Report report;
    for (run = 0; run < 10; ++run) {
      const Judged row = JudgeMeasurement(TraceOnce(Around([&] { gpu.Sleep(stall); })), {"A"}, {});
      report.judged.push_back(Altered(
          row, [&](ObservationData& seen) { seen.gpu.value().host.ran_first = ran_first; }));
      report.judged.back().process = run;
    }
    return ParseResult(ResultJson(report));
  };
  EXPECT_EQ(Compare(traced(0us), traced(200us)).kind, Moved::kUnsure);
  EXPECT_EQ(Compare(traced(0us), traced(1ms)).kind, Moved::kRegressed);
  EXPECT_THAT(Compare(traced(0us), traced(1ms, true)).findings,
              ElementsAre(Says("now runs first")));
  EXPECT_EQ(InTurns(traced(0us), traced(200us)).kind, Moved::kRegressed);

  UseRules("[{match: A, ignore: [gpu_time]}]");
  const Report before = traced(0us);
  gpu.Share(0, 77);
  EXPECT_EQ(Compare(before, traced(0us)).kind, Moved::kIncomparable);
}

TEST_F(Waiting, LessOnAQuickerHostDoesNotLetMoreWorkPass) {
  const Report slow_host = Baseline([&] {
    gpu.Sleep(100us);
    gpu.Launch("kernel", 100us);
  });
  gpu.reported_launch_cost = 2us;
  const Report split = Runs(Around([] {}, 50us));
  EXPECT_EQ(Compare(slow_host, split).kind, Moved::kRegressed);
  UseRules("[{match: A, compare: [host_time]}]");
  EXPECT_EQ(Compare(slow_host, split).kind, Moved::kRegressed);
}

TEST_F(Waiting, IsIgnoredWhereTheLastRuleSaysSo) {
  const Body copying = Around([&] { gpu.Copy(Direction::kDeviceToHost, 4, 1us); });
  UseRules("[{match: '*', ignore: [host_time, memcpy_count, memcpy_bytes]}]");
  EXPECT_EQ(Against(plain, stalled).kind, Moved::kSame);
  EXPECT_EQ(Against(plain, copying).kind, Moved::kSame);
  EXPECT_EQ(Against(plain, Around([] {}, 105us)).kind, Moved::kRegressed);
  UseRules("[{match: '*', ignore: [host_time]}, {match: A, compare: [host_time]}]");
  EXPECT_EQ(Against(plain, stalled).kind, Moved::kRegressed);
  UseRules("[{match: '*', compare: [span_time]}, {match: A, ignore: [span_time, gpu_time]}]");
  EXPECT_EQ(Against(plain, Around([] {}, 105us)).kind, Moved::kSame);
}

TEST_F(Waiting, CausesLeaveOutWhatCannotExplainIt) {
  const auto body = [&](bool is_new) {
    return [this, is_new] {
      gpu.Launch(is_new ? "void tile<64, float>(int)" : "void tile<32, float>(int)",
                 is_new ? 300us : 100us);
      gpu.Launch("noisy", 50us + 1us * run + (is_new ? 2us : 0us));
      gpu.Launch("quicker", is_new ? 40us : 50us);
      gpu.Launch("hungrier", 50us, {0, 1, false, {is_new ? 64U : 32U, 0, 0}});
    };
  };
  const Change change = Against(body(false), body(true));
  EXPECT_THAT(change.findings, ElementsAre(Says("gpu_time")));
  EXPECT_THAT(change.CauseLines(),
              ElementsAre("tile<64, float> is 200% slower: 300 us, was 100 us; template arguments "
                          "<64, float>, was <32, float>"));
}

TEST_F(Waiting, AtTheEndsOfACallIsNotNewBecauseAKernelIs) {
  const Change change = Against(Kernel(10us), [&] {
    for (int i = 0; i < 7; ++i) {
      gpu.Launch("part", 1us);
      if (i < 6) gpu.Sleep(20us);
    }
  });
  EXPECT_THAT(change.CauseLines(), Contains(Says("between part and part")));
  for (const char* end : {"before part", "after part"})
    EXPECT_THAT(change.CauseLines(), testing::Not(Contains(Says(end))));
}

TEST_F(Waiting, LongTemplateArgumentsShowOnlyWhereTheyDiffer) {
  const auto body = [&](const std::string& size, Nanoseconds length) {
    return [this, size, length] {
      const std::string common = "lib::RowMajor, lib::Epilogue<float, 128>";
      gpu.Launch(("void gemm<" + common + ", " + size + ", " + common + " >()").c_str(), length);
    };
  };
  EXPECT_THAT(Against(body("128", 50us), body("1288", 60us)).CauseLines(),
              ElementsAre(Says("is 20% slower", "<... 1288 ...>, was <... 128 ...>")));
}

TEST_F(Waiting, IsExcusedByAnotherHostUpToAFactorOfTwo) {
  const auto from_other_host = [&](const Body& body) {
    return ReportOf({Altered(Baseline(body).judged.at(0), [](ObservationData& seen) {
      seen.gpu.value().host.kind = "4 x Other";
    })});
  };
  const Body hesitant = Around([&] { gpu.Sleep(250us); });
  const Change change = Compare(from_other_host(plain), Runs(hesitant));
  EXPECT_EQ(change.kind, Moved::kUnsure);
  EXPECT_THAT(change.findings, ElementsAre(Says("host_time", "may be", "was 4 x Other")));
  EXPECT_EQ(Compare(from_other_host(plain), Runs(stalled)).kind, Moved::kRegressed);
  EXPECT_EQ(Compare(from_other_host(plain), Runs(plain)).kind, Moved::kSame);
  EXPECT_NE(Compare(from_other_host(hesitant), Runs(plain)).kind, Moved::kBetter);

  const Report idle = Baseline(plain);
  const Report in_turns = Runs(plain);
  gpu.reported_launch_cost = 6us;
  EXPECT_THAT(Compare(idle, Runs(hesitant)).findings, ElementsAre(Says("a launch costs the host")));
  EXPECT_EQ(Compare(idle, Runs(stalled)).kind, Moved::kRegressed);
  EXPECT_EQ(InTurns(in_turns, Runs(hesitant)).kind, Moved::kRegressed);
}

TEST_F(Waiting, ThatAQuickerMachineMayHideIsUnsure) {
  const Report old = Baseline(stalled);
  const Report kernel = Baseline(Kernel(110us));
  gpu.reported_launch_cost = 2us;
  EXPECT_EQ(Compare(old, Runs(stalled)).kind, Moved::kUnsure);
  gpu.reported_launch_cost = 4us;
  gpu.sm_clock *= 1.1;
  const Change as_long = Compare(kernel, Runs(Kernel(110us)));
  EXPECT_EQ(as_long.kind, Moved::kUnsure);
  EXPECT_THAT(as_long.findings, ElementsAre(Says("to +9.1%", "SM clock is 10% higher")));
  EXPECT_EQ(Compare(kernel, Runs(Kernel(99us))).kind, Moved::kBetter);
}

TEST_F(Waiting, IsCountedInTheMeanCall) {
  options.Samples(32);
  const auto waits = [&](int in_eight) {
    return Around([this, in_eight, call = 0]() mutable {
      if (++call % 8 < in_eight) gpu.Wait();
    });
  };
  const Report baseline = Baseline(waits(1));
  EXPECT_EQ(Compare(baseline, Runs(waits(7))).kind, Moved::kRegressed);
  EXPECT_EQ(Compare(baseline, Runs(waits(1))).kind, Moved::kSame);
  EXPECT_EQ(Against(waits(0), waits(1)).kind, Moved::kRegressed);
  const Body rarer = Around([this, call = 0]() mutable {
    if (++call % 16 == 0) gpu.Wait();
  });
  EXPECT_GE(Against(rarer, waits(1)).kind, Moved::kUnsure);
  const Report only_extent = ReportOf(
      {Altered(baseline.judged.at(0), [](auto& seen) { seen.calls.erase("sync_count"); })});
  EXPECT_THAT(Compare(only_extent, Runs(waits(7))).findings,
              ElementsAre(Says("Update the baseline")));
}

TEST_F(Waiting, ThatVariesBetweenRunsIsUnsureUnlessEveryPairRose) {
  const auto waits = [&](const std::vector<int>& by_run) {
    return Runs(Around([this, by_run] {
      for (int i = 0; i < by_run.at(static_cast<std::size_t>(run) % by_run.size()); ++i) gpu.Wait();
    }));
  };
  EXPECT_EQ(InTurns(waits({1, 1, 1, 1, 2}), waits({2, 2, 2, 2, 1})).kind, Moved::kUnsure);
  EXPECT_EQ(InTurns(waits({2, 1}), waits({1})).kind, Moved::kSame);
  // As a test that pays for shared set-up whenever it runs alone.
  EXPECT_EQ(InTurns(waits({0, 3, 3, 3, 3}), waits({1, 4, 4, 4, 4})).kind, Moved::kRegressed);
}

TEST_F(Waiting, InANoisyRowIsUnsureWithItsInterval) {
  const auto noisy = [&](Nanoseconds length) {
    return [this, length] { gpu.Launch("kernel", length + 2us * run); };
  };
  const Change change = Against(noisy(100us), noisy(100us));
  EXPECT_EQ(change.kind, Moved::kUnsure);
  EXPECT_THAT(change.findings, ElementsAre(Says("the change may be -5% to +5%")));
  EXPECT_THAT(change.causes, IsEmpty());
  EXPECT_EQ(Against(noisy(100us), noisy(118us)).kind, Moved::kRegressed);
  EXPECT_EQ(Against(noisy(118us), noisy(100us)).kind, Moved::kBetter);
}

TEST_F(Waiting, ForAKernelThatTracingSlowedIsNoGainOnceItIsReplaced) {
  const Change change = AsTests(Kernel(185us, {0.7}), [&] { gpu.Launch("plain", 300us); });
  EXPECT_EQ(change.kind, Moved::kUnsure);
  EXPECT_THAT(change.findings, Contains(Says("gpu_time", "the work differs")));
  EXPECT_THAT(change.rerun, IsEmpty());
  EXPECT_THAT(AsTests(Kernel(185us, {0.7}), stalled).findings, Contains(Says("host_time 1.1")));
}

TEST_F(Waiting, LessOrFewerCallsMakeNoRowBetterWithoutATime) {
  const Change fewer = Against(Around([&] { gpu.Wait(); }), plain);
  EXPECT_EQ(fewer.kind, Moved::kSame);
  EXPECT_THAT(fewer.findings, ElementsAre(Says("sync_count 0, was 1")));
  // A fused kernel, which had to be compiled and loaded, becomes two.
  const Body fused = [&] {
    gpu.Sleep(50ms);
    gpu.Call(CallKind::kModuleLoad, "cuModuleLoadData");
    gpu.Launch("fused", 200us);
  };
  const Change lost = AsTests(fused, plain);
  EXPECT_EQ(lost.kind, Moved::kRegressed);
  EXPECT_THAT(lost.findings, ElementsAre("kernel_count 2, was 1 (+100%)"));
  EXPECT_EQ(
      AsTests(plain, Around([&] { gpu.Call(CallKind::kModuleLoad, "cuModuleLoadData"); })).kind,
      Moved::kSame);
}

TEST_F(Waiting, ForOneKernelFailsATestUnlessItIsFasterAndIsNamedInABenchmark) {
  const auto stages = [&](Nanoseconds first, Nanoseconds second) {
    return [this, first, second] {
      gpu.Launch("void stage<0>()", first);
      gpu.Launch("void stage<1>()", second);
    };
  };
  const Change benchmark = Against(stages(300us, 50us), stages(200us, 150us));
  EXPECT_EQ(benchmark.kind, Moved::kSame);
  EXPECT_THAT(benchmark.findings, ElementsAre(Says("kernel_time[stage<1>] 150 us, was 50 us")));
  const Change test = AsTests(stages(5ms, 50us), stages(5ms, 70us));
  EXPECT_EQ(test.kind, Moved::kRegressed);
  EXPECT_THAT(test.CauseLines(), ElementsAre(Says("stage<1> is 40% slower")));
  EXPECT_EQ(AsTests(stages(300us, 50us), stages(100us, 70us)).kind, Moved::kBetter);
}

TEST_F(Waiting, PairsOnlyInstancesOfATemplateThatDifferInNumbers) {
  const auto causes = [&](const char* before, const char* after) {
    return Against([&] { gpu.Launch(before, 10us); }, [&] { gpu.Launch(after, 20us); })
        .CauseLines();
  };
  EXPECT_THAT(causes("void each<4, Add, true>()", "void each<2, Add, false>()"),
              ElementsAre(Says("is 100% slower")));
  EXPECT_THAT(causes("void each<4, Add2>()", "void each<4, Add3>()"),
              ElementsAre(Says("each<4, Add3> is new"), Says("each<4, Add2> is gone")));
}

TEST_F(Waiting, BehindTheDefaultStreamFailsWhereThereWasNoSuchWork) {
  const Change change = Against(Kernel(50us), Kernel(40us, {0, 0}));
  EXPECT_EQ(change.kind, Moved::kRegressed);
  EXPECT_THAT(change.CauseLines(), ElementsAre(Says("kernel now runs on the default stream")));
}

}  // namespace
}  // namespace kernelgate::internal
