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
  Report Runs(const Body& body, int count = 10) {
    Report report;
    for (run = 0; run < count; ++run) {
      const Measurement measurement = Take(body, options);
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
  EXPECT_THAT(change.causes, ElementsAre(Says("the GPU idles 904 us between first and second",
                                              "host's own code")));

  const Change once = Compare(Runs(plain, 1), Runs(stalled, 1));
  EXPECT_EQ(once.kind, Moved::kUnsure);
  EXPECT_EQ(once.rerun, "A");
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

TEST_F(Waiting, IsUnsureOnAnotherKindOfHostOrABusyOne) {
  const auto from_host = [&](const std::string& kind, const Body& body) {
    return ReportOf({Altered(Baseline(body).judged.at(0),
                             [&](ObservationData& seen) { seen.gpu.value().host.kind = kind; })});
  };
  const Change change = Compare(from_host("4 x Other", plain), Runs(stalled));
  EXPECT_EQ(change.kind, Moved::kUnsure);
  EXPECT_THAT(change.findings, ElementsAre(Says("was 4 x Other")));
  EXPECT_EQ(Compare(from_host("4 x Other", stalled), Runs(plain)).kind, Moved::kSame);
  EXPECT_EQ(Compare(from_host("", plain), Runs(stalled)).kind, Moved::kRegressed);
  const Report idle = Baseline(plain);
  gpu.reported_launch_cost = 6us;
  EXPECT_THAT(Compare(idle, Runs(stalled)).findings, ElementsAre(Says("Use an idle machine")));
  gpu.reported_launch_cost = 4800ns;
  EXPECT_EQ(Compare(idle, Runs(stalled)).kind, Moved::kRegressed);
}

TEST_F(Waiting, IsNotExcusedByTheCostOfALaunchWhereBuildsRanInTurns) {
  const Body host_bound = Around([&] { gpu.Sleep(500us); });
  const Report first = Runs(host_bound, 1);
  const Report old = Runs(plain);
  gpu.reported_launch_cost = 6us;
  EXPECT_EQ(InTurns(old, Runs(stalled)).kind, Moved::kRegressed);
  EXPECT_EQ(InTurns(first, Runs(host_bound, 1)).rerun, "A");
}

TEST_F(Waiting, InTheTimeColumnDependsOnTheHostToo) {
  for (const char* metric : {"host_time", "span_time"}) {
    options.Time(metric);
    gpu.reported_launch_cost = 4us;
    const Report quick = Baseline(plain);
    const Report slow = Baseline(stalled);
    EXPECT_EQ(Compare(quick, Runs(stalled)).kind, Moved::kRegressed);
    gpu.reported_launch_cost = 6us;
    const Change loaded = Compare(quick, Runs(stalled));
    EXPECT_EQ(loaded.kind, Moved::kUnsure);
    EXPECT_THAT(loaded.findings, Contains(Says(metric, "Use an idle machine")));
    EXPECT_EQ(Compare(quick, Runs(Around([] {}, 110us))).kind, Moved::kRegressed);
    EXPECT_EQ(Compare(quick, Runs(Around([&] { gpu.Launch("third", 1us); }, 20us))).kind,
              Moved::kBetter);
    gpu.reported_launch_cost = 2us;
    const Body more_work = Around([&] { gpu.Launch("third", 1us); });
    EXPECT_EQ(Compare(slow, Runs(more_work)).kind, Moved::kRegressed);
  }
}

TEST_F(Waiting, LessOnAnotherHostIsCreditedOnlyForTheGpusPart) {
  for (const char* metric : {"host_time", "span_time"}) {
    options.Time(metric);
    gpu.reported_launch_cost = 6us;
    const Report slow_host = Baseline(stalled);
    gpu.reported_launch_cost = 4us;
    const Report slower_kernels = Runs(Around([] {}, 130us));
    const Change slower = Compare(slow_host, slower_kernels);
    EXPECT_EQ(slower.kind, Moved::kUnsure);
    EXPECT_THAT(slower.findings, Contains(Says("gpu_time 260 us, was 200 us", "may hide that")));
    EXPECT_EQ(Compare(slow_host, Runs(Around([] {}, 105us))).kind, Moved::kSame);
    const Change quicker = Compare(slow_host, Runs(Around([] {}, 90us)));
    EXPECT_EQ(quicker.kind, Moved::kBetter);
    EXPECT_THAT(quicker.findings, ElementsAre(Says("gpu_time 180 us, was 200 us")));
    const Body busier = Around(
        [&] {
          gpu.Sleep(800us);
          gpu.Launch("third", 1us);
        },
        90us);
    EXPECT_EQ(Compare(slow_host, Runs(busier)).kind, Moved::kUnsure);
    UseRules("[{match: A, ignore: [gpu_time]}]");
    EXPECT_EQ(Compare(slow_host, slower_kernels).kind, Moved::kSame);
    policy = {};
  }
}

TEST_F(Waiting, ForMoreLaunchesIsUnsureOnAnotherHostUnlessTheyWinOnAny) {
  const Report small = Baseline(Kernel(10us));
  const Report large = Baseline(Kernel(100us));
  gpu.reported_launch_cost = 6us;
  const Report launches = Runs([&] {
    for (int i = 0; i < 3; ++i) gpu.Launch("part", 1us);
  });
  const Change change = Compare(small, launches);
  EXPECT_EQ(change.kind, Moved::kUnsure);
  EXPECT_THAT(change.findings, ElementsAre(Says("kernel_count 3", "may cost the host more")));
  EXPECT_EQ(Compare(large, launches).kind, Moved::kBetter);
  UseRules("[{match: A, ignore: [host_time]}]");
  EXPECT_EQ(Compare(small, launches).kind, Moved::kBetter);
}

TEST_F(Waiting, ThatAQuickerMachineMayHideIsPointedOut) {
  const Report old = Baseline(stalled);
  gpu.reported_launch_cost = 2us;
  const Change on_host = Compare(old, Runs(stalled));
  EXPECT_EQ(on_host.kind, Moved::kSame);
  EXPECT_THAT(on_host.findings, ElementsAre(Says("costs the host 50% less", "hide", "host_time")));
  gpu.reported_launch_cost = 4us;
  const Report kernel = Baseline(Kernel(110us));
  gpu.sm_clock *= 1.1;
  const Report as_long = Runs(Kernel(110us));
  EXPECT_THAT(Compare(kernel, as_long).findings,
              ElementsAre(Says("SM clock is 10% higher", "a rise of 10% in gpu_time")));
  EXPECT_THAT(Compare(kernel, Runs(Kernel(100us))).findings, ElementsAre());
  EXPECT_THAT(InTurns(kernel, as_long).findings, ElementsAre());
  EXPECT_THAT(Compare(kernel, Runs(Around([] {}, 54us))).findings,
              ElementsAre("kernel_count 2, was 1 (+100%)"));
}

TEST_F(Waiting, ForAllocationsNamesTheCallsInTheGap) {
  const Change change = Against(plain, Around([&] {
                                  gpu.Allocate(64 << 20);
                                  gpu.Wait();
                                  gpu.Sleep(300us);
                                }));
  EXPECT_THAT(change.findings, ElementsAre(Says("host_time"), Says("sync_count 1, was 0"),
                                           Says("alloc_count 1, was 0")));
  EXPECT_THAT(change.causes, ElementsAre(Says("between first and second", "64 MiB, by cudaMalloc",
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
  EXPECT_THAT(change.findings, Contains(Says("only if it costs the host no time: host_time")));
  EXPECT_EQ(Compare(Runs(Kernel(100us), 1), Runs(Around([] {}, 20us), 1)).kind, Moved::kUnsure);
}

TEST_F(Waiting, ThatIsOnlyNoiseDoesNotFailAFasterSplit) {
  const auto on_noisy_host = [&](Nanoseconds least, const Body& body) {
    return [this, least, body] {
      gpu.Sleep(least + 8us * run);
      body();
    };
  };
  const Change change =
      Against(on_noisy_host(200us, Kernel(20us)), on_noisy_host(216us, Around([] {}, 6us)));
  EXPECT_EQ(change.kind, Moved::kBetter);
  EXPECT_THAT(change.findings, Contains(Says("host_time varies between runs")));
}

TEST_F(Waiting, InEveryCallIsNotHiddenByARareCallThatWaitedMore) {
  const Body rarely = Around([this, call = 0]() mutable {
    for (int i = ++call % 4 == 0 ? 2 : 0; i > 0; --i) gpu.Allocate(4);
  });
  const Change change = Against(rarely, Around([&] { gpu.Allocate(4); }));
  EXPECT_EQ(change.kind, Moved::kUnsure);
  EXPECT_THAT(change.findings, Contains(Says("alloc_count is now at least 1", "was 0 to 2")));
  const Body lighter_in_one_run = Around([this, call = 0]() mutable {
    if (run > 0 || ++call % 4 != 0) gpu.Allocate(4);
  });
  EXPECT_EQ(Against(lighter_in_one_run, Around([&] { gpu.Allocate(4); })).kind, Moved::kSame);
}

TEST_F(Waiting, InEveryCallIsNotHiddenByOneOldRunThatWaitedAsMuch) {
  const Body always = Around([&] { gpu.Allocate(4); });
  const Body heavier_in_one_run = Around([this, call = 0]() mutable {
    if (run == 3 || ++call % 4 == 0) gpu.Allocate(4);
  });
  EXPECT_EQ(Against(heavier_in_one_run, always).kind, Moved::kUnsure);
}

TEST_F(Waiting, ForCopiesOrOverlappingWorkIsNotJudgedByOneRun) {
  const auto is_rerun = [&](const Body& body, int runs) {
    return !InTurns(Runs(body, runs), Runs(body, runs)).rerun.empty();
  };
  const Body copying = Around([&] { gpu.Copy(Direction::kHostToDevice, 4, 50us); });
  const Body overlapping = [&] {
    for (const std::uint32_t stream : {1U, 2U}) gpu.Launch("kernel", 100us, {0, stream});
  };
  for (const Body& body : {copying, overlapping}) {
    EXPECT_TRUE(is_rerun(body, 2));
    EXPECT_FALSE(is_rerun(body, 3));
  }
  EXPECT_FALSE(is_rerun(Around([&] { gpu.Copy(Direction::kHostToDevice, 4, 1us); }), 1));
}

TEST_F(Waiting, InOneTracedCallIsHeldLooselyToAStoredBaseline) {
  const auto traced = [&](Nanoseconds stall, bool ran_first = false) {
    Report report;
    for (run = 0; run < 5; ++run) {
      const Judged row = JudgeMeasurement(TraceOnce(Around([&] { gpu.Sleep(stall); })), {"A"}, {});
      report.judged.push_back(Altered(
          row, [&](ObservationData& seen) { seen.gpu.value().host.ran_first = ran_first; }));
      report.judged.back().process = run;
    }
    return ParseResult(ResultJson(report));
  };
  EXPECT_EQ(Compare(traced(0us), traced(200us)).kind, Moved::kSame);
  EXPECT_EQ(Compare(traced(0us), traced(1ms)).kind, Moved::kRegressed);
  EXPECT_THAT(Compare(traced(0us), traced(1ms, true)).findings,
              ElementsAre(Says("now runs first")));
  EXPECT_EQ(InTurns(traced(0us), traced(200us)).kind, Moved::kRegressed);

  UseRules("[{match: A, ignore: [gpu_time]}]");
  const Report before = traced(0us);
  gpu.Share(0, 77);
  EXPECT_EQ(Compare(before, traced(0us)).kind, Moved::kIncomparable);
}

TEST_F(Waiting, OnceMoreFailsWhereCallsDifferAlikeInEveryRun) {
  const auto waits = [&](int least) {
    return Around([this, least, call = 0]() mutable {
      for (int i = ++call % 2; i <= least; ++i) gpu.Wait();
    });
  };
  EXPECT_THAT(Against(waits(1), waits(2)).findings, ElementsAre("sync_count 3, was 2 (+50%)"));
  EXPECT_EQ(Compare(Runs(waits(1), 1), Runs(waits(2), 1)).kind, Moved::kUnsure);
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

TEST_F(Waiting, ACountThatVariesBetweenRunsNeverFailsByThat) {
  const auto waits = [&](const std::vector<int>& by_run) {
    return Around([this, by_run] {
      for (int i = 0; i < by_run.at(static_cast<std::size_t>(run) % by_run.size()); ++i) gpu.Wait();
    });
  };
  EXPECT_EQ(Compare(Runs(waits({1}), 1), Runs(waits({2}), 1)).rerun, "A");
  const Change mixed = Against(waits({1, 1, 1, 1, 2}), waits({2, 2, 2, 2, 1}));
  EXPECT_EQ(mixed.kind, Moved::kSame);
  EXPECT_THAT(mixed.findings, ElementsAre(Says("sync_count varies between runs, from 1 to 2")));
  EXPECT_EQ(Against(waits({1}), waits({2, 2, 2, 2, 1})).kind, Moved::kUnsure);
  EXPECT_EQ(Against(waits({2, 1}), waits({1})).kind, Moved::kSame);
  // As a test that pays for shared set-up whenever it runs alone.
  EXPECT_EQ(Against(waits({0, 3, 3, 3, 3}), waits({1, 4, 4, 4, 4})).kind, Moved::kRegressed);
}

TEST_F(Waiting, ANoisyRowSaysWhatItCouldHaveCaught) {
  const auto noisy = [&](Nanoseconds length) {
    return [this, length] { gpu.Launch("kernel", length + 2us * run); };
  };
  for (const Nanoseconds length : {97us, 100us, 103us}) {
    const Change change = Against(noisy(100us), noisy(length));
    EXPECT_EQ(change.kind, Moved::kSame);
    EXPECT_THAT(change.findings, ElementsAre(Says("gpu_time varies", "change of 18% would")));
  }
  EXPECT_EQ(Against(noisy(100us), noisy(118us)).kind, Moved::kRegressed);
  EXPECT_EQ(Against(noisy(118us), noisy(100us)).kind, Moved::kBetter);
  const Change split = Against(noisy(100us), [&] {
    noisy(95us)();
    gpu.Launch("more", 1us);
  });
  EXPECT_EQ(split.kind, Moved::kRegressed);
  EXPECT_THAT(split.findings, ElementsAre(Says("kernel_count 2", "too noisy to confirm")));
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
  EXPECT_THAT(change.causes, ElementsAre("tile: 300 us, was 100 us (+200%); template arguments "
                                         "<64, float>, was <32, float>"));
}

TEST_F(Waiting, AtTheEndsOfACallIsNotNewBecauseAKernelIs) {
  const Change change = Against(Kernel(10us), [&] {
    for (int i = 0; i < 7; ++i) gpu.Launch("part", 1us);
  });
  EXPECT_THAT(change.causes, Contains(Says("between part and part")));
  for (const char* end : {"before part", "after part"})
    EXPECT_THAT(change.causes, testing::Not(Contains(Says(end))));
}

TEST_F(Waiting, LongTemplateArgumentsShowOnlyWhereTheyDiffer) {
  const auto body = [&](const std::string& size, Nanoseconds length) {
    return [this, size, length] {
      const std::string common = "lib::RowMajor, lib::Epilogue<float, 128>";
      gpu.Launch(("void gemm<" + common + ", " + size + ", " + common + " >()").c_str(), length);
    };
  };
  EXPECT_THAT(Against(body("128", 50us), body("1288", 60us)).causes,
              ElementsAre(Says("gemm: 60 us", "<... 1288 ...>, was <... 128 ...>")));
}

}  // namespace
}  // namespace kernelgate::internal
