#include "gate/comparison.hpp"

#include "formats/result_file.hpp"
#include "formats/result_reader.hpp"
#include "tests/support/fake_meter.hpp"

namespace kernelgate::internal {
namespace {

using Kind = Change::Kind;

class Comparing : public FakeMeter {
 protected:
  // Through a file, as a baseline comes.
  Report Result(const Body& body, const std::string& name = "A", const Options& options = {}) {
    Measurement measurement = Take(body, options);
    measurement.seen.executable = "app";
    return ParseResult(ResultJson(ReportOf({JudgeMeasurement(measurement, {name}, {})})));
  }

  static Report Both(Report first, Report second) {
    Report both;
    both.Merge(std::move(first));
    both.Merge(std::move(second));
    return both;
  }

  Report Compare(const Report& before, Report after,
                 Scope::Of scope = Scope::Of::kAllExecutables) const {
    CompareWithBaseline(before, policy, {scope}, after);
    return after;
  }

  Change ChangeOf(const Body& before, const Body& after) {
    const Report old = Result(before);
    return Compare(old, Result(after)).changes.at(0);
  }

  static std::vector<std::string> Check(Report report, const std::string& limit) {
    Judge({ParseLimit(limit)}, {}, report.judged[0]);
    return report.judged[0].Problems();
  }

  Policy policy;
};

TEST_F(Comparing, SaysWhichKernelGrewAndWhatChangedInIt) {
  const auto body = [&](Nanoseconds length, Resources needs) {
    return [this, length, needs] {
      gpu.Launch("steady", 50us);
      gpu.Launch("grown", length, {0, 1, false, needs});
    };
  };
  const Change change = ChangeOf(body(50us, {32, 0, 0}), body(55us, {64, 16, 0}));
  EXPECT_EQ(change.kind, Kind::kRegressed);
  EXPECT_THAT(change.findings,
              ElementsAre(Says("gpu_time 105 us, was 100 us (+5%)", "noise was not measured")));
  EXPECT_THAT(change.CauseLines(), ElementsAre("grown is 10% slower: 55 us, was 50 us; registers "
                                               "64, was 32; local memory 16 B, was 0 B"));
}

TEST_F(Comparing, IsNotSettledByAnOldSideThatWasWrongOnce) {
  const Report wrong = Result(Kernel(100us), "A", Options().Verify([] { return false; }));
  const Report other = Result(Kernel(5us), "B");
  const auto kind = [&](const Report& old) {
    return Compare(Both(old, other), Both(Result(Kernel(200us)), other)).changes.at(0).kind;
  };
  EXPECT_EQ(kind(Both(Result(Kernel(100us)), wrong)), Kind::kIncomparable);
  EXPECT_EQ(kind(wrong), Kind::kNew);
}

TEST_F(Comparing, CallsNoRowOfAFailedTestBetter) {
  Report now = Both(Result(Kernel(10us), "T/measure"),
                    Result(Kernel(1us), "T", Options().Verify([] { return false; })));
  now.judged[0] = Altered(now.judged[0], [](ObservationData& seen) { seen.parent = "T"; });
  EXPECT_THAT(Compare(Result(Kernel(200us), "T/measure"), now).changes, IsEmpty());
}

TEST_F(Comparing, FailsOneMoreCopyAndPointsOutALostKernel) {
  const Body with_copy = [&] {
    gpu.Launch("kernel", 500us);
    gpu.Copy(Direction::kDeviceToHost, 4, 1us);
  };
  const Change more = ChangeOf(Kernel(500us), with_copy);
  EXPECT_EQ(more.verdict(), Verdict::kFail);
  EXPECT_THAT(more.Explanation(), Says("d2h_count 1, was 0", "[memcpy D2H] is new: 1 call, 1 us"));
  const Change less = ChangeOf(
      [&] {
        gpu.Launch("check", 20us);
        gpu.Launch("kernel", 50us);
      },
      Kernel(50us));
  EXPECT_EQ(less.verdict(), Verdict::kPass);
  EXPECT_THAT(less.Explanation(),
              Says("kernel_count 1, was 2", "no work was lost", "check is gone"));
}

TEST_F(Comparing, FailsWorkThatIsMoreInOnlySomeCalls) {
  int call = 0;
  EXPECT_EQ(ChangeOf(Kernel(500us),
                     [&] {
                       gpu.Launch("kernel", 500us);
                       if (++call % 5 == 0) gpu.Launch("rare", 1us);
                     })
                .kind,
            Kind::kRegressed);
}

TEST_F(Comparing, LetsALowerClockExcuseOnlyItsOwnRatio) {
  const Report old = Result(Kernel(100us));
  gpu.sm_clock = 1.8e9;
  Report slow = Compare(old, Result(Kernel(110us)));
  EXPECT_THAT(slow.changes.at(0).findings, ElementsAre(Says("SM clock is 10% lower")));
  EXPECT_EQ(ExitCode(slow.Overall()), 0);
  slow.strict = true;
  EXPECT_EQ(ExitCode(slow.Overall()), 1);
  EXPECT_EQ(Compare(old, Result(Kernel(120us))).Overall(), Verdict::kFail);
}

TEST_F(Comparing, TakesTheLastRulesToleranceAndItsFurtherMetrics) {
  const Body sleepy = [&] {
    gpu.Sleep(10us);
    gpu.Launch("kernel", 104us);
  };
  policy.tolerance = ParseTolerance("1%");
  const auto compare = [&](const std::vector<Metric>& metrics) {
    policy.rules = Rules({{"*", "*", {}, ParseTolerance("3%"), metrics},
                          {"A", "*H100*", {}, ParseTolerance("5%"), {}}});
  };
  compare({});
  EXPECT_EQ(ChangeOf(Kernel(100us), sleepy).kind, Kind::kSame);
  compare({Metric("host_time"), Metric("kernel_time[kernel]"), Metric("sync_count")});
  EXPECT_THAT(ChangeOf(Kernel(100us), sleepy).findings, ElementsAre(Says("host_time 123 us")));
  compare({Metric("host_tme")});
  EXPECT_THAT(ChangeOf(Kernel(100us), sleepy).findings,
              ElementsAre(Says("Did you mean 'host_time'?")));
}

TEST_F(Comparing, PassesANewRowAndFailsAMissingOneUnlessItIsExcused) {
  const Report a = Result(Kernel(5us));
  const Report a_and_b = Both(a, Result(Kernel(5us), "B"));
  EXPECT_EQ(Compare(a, a_and_b).changes.at(1).kind, Kind::kNew);
  EXPECT_EQ(Compare(a, a_and_b).Overall(), Verdict::kPass);
  EXPECT_EQ(Compare(a_and_b, a).Overall(), Verdict::kFail);
  Report filtered = a;
  filtered.left_out = {{"app", "B"}};
  EXPECT_EQ(Compare(a_and_b, filtered).Overall(), Verdict::kPass);
  policy.accept = {"B*"};
  EXPECT_EQ(Compare(a_and_b, a).Overall(), Verdict::kPass);
  EXPECT_TRUE(Compare(a_and_b, a).changes.at(1).accepted);
}

TEST_F(Comparing, NeverWaivesALimit) {
  policy.accept = {"*"};
  const Report old = Result(Kernel(5us));
  EXPECT_EQ(Compare(old, Result(Kernel(9us))).Overall(), Verdict::kPass);
  EXPECT_EQ(Compare(old, Result(Kernel(9us), "A", Options().Limit("gpu_time < 6us"))).Overall(),
            Verdict::kFail);
}

TEST_F(Comparing, PairsByExecutableGpuCacheAndTimer) {
  const Report a = Result(Kernel(5us));
  const auto altered = [&](const std::function<void(ObservationData&)>& alter) {
    return ReportOf({Altered(a.judged[0], alter)});
  };
  const Report other_gpu = altered([](auto& row) { row.gpu.value().device.name = "A100"; });
  const Report other_program = altered([](auto& row) { row.executable = "other"; });
  EXPECT_THAT(Compare(other_gpu, a).Texts(Notice::Level::kError),
              ElementsAre(Says("No row pairs", "such as A, for A100")));
  EXPECT_EQ(Compare(Both(other_gpu, a), a).changes.size(), 1);
  EXPECT_EQ(
      Compare(altered([](auto& row) { row.gpu.value().cache = CacheMode::kHot; }), a).Overall(),
      Verdict::kInvalid);
  EXPECT_EQ(Compare(other_program, a).Overall(), Verdict::kPass);
  EXPECT_EQ(Compare(Both(other_program, a), a).Overall(), Verdict::kFail);
  EXPECT_EQ(Compare(Both(other_program, a), a, Scope::Of::kOwnExecutables).Overall(),
            Verdict::kPass);
  EXPECT_THAT(
      Compare(altered([](auto& row) { row.timer = Timer::kNvbench; }), a).changes.at(0).findings,
      ElementsAre(Says("timed by CUPTI, but its baseline by NVBench's events")));
}

TEST_F(Comparing, JudgesAStoredRowAsItWouldALiveOne) {
  const Report steady = Result([&] {
    gpu.ranges = {"step"};
    gpu.Launch("kernel", 200us, {0.5, 1, true});
  });
  EXPECT_THAT(Check(steady, "kernel_count[k*] == 1"), IsEmpty());
  EXPECT_THAT(Check(steady, "range_time[step] < 1ms"), IsEmpty());
  EXPECT_THAT(Check(steady, "gpu_time < 100us"),
              ElementsAre(Says("gpu_time 201 us, limit < 100 us")));
  EXPECT_THAT(Check(steady, "kernel_time < 200us"), ElementsAre(Says("lies anywhere from")));

  int call = 0;
  const Report varying = Result([&] {
    for (int i = ++call % 5 == 0 ? 1 : 0; i < 2; ++i) gpu.Launch("kernel", 10us);
  });
  EXPECT_THAT(Check(varying, "kernel_count == 2"), ElementsAre(Says("kernel_count 1", " calls")));
  EXPECT_THAT(Check(varying, "kernel_count[k*] == 2"),
              ElementsAre(Says("kernel_count[k*] 1", " calls")));
}

TEST_F(Comparing, KeepsNamesakesApartFromARowThatIsNamedLikeOne) {
  const auto row = [&](const char* name, Nanoseconds length) {
    return Result(Kernel(length), name).judged[0];
  };
  const Report three = ReportOf({row("a", 10us), row("a", 20us), row("a#2", 30us)});
  const Report compared = Compare(three, three);
  EXPECT_THAT(compared.changes,
              AllOf(testing::SizeIs(3), testing::Each(testing::Field(&Change::kind, Kind::kSame))));
  const Report slower =
      Compare(three, ReportOf({row("a", 10us), row("a", 25us), row("a#2", 30us)}));
  EXPECT_EQ(slower.changes.at(1).kind, Kind::kRegressed);
}

TEST_F(Comparing, NamesTheCauseWhereTheBaselineHasNoValidRow) {
  EXPECT_THAT(Compare(Result([] {}), Result(Kernel(5us))).changes.at(0).findings,
              ElementsAre(Says("Its baseline is invalid", "no GPU work")));
  EXPECT_THAT(Compare(Result([] {}, "B"), Result(Kernel(5us))).Texts(Notice::Level::kError),
              ElementsAre(Says("no valid row", "no GPU work")));
}

TEST_F(Comparing, ACpuRowDoesNotMakeAnotherGpusBaselineFit) {
  Report cpu = Result(Kernel(5us), "Cpu");
  cpu.judged[0] = Altered(cpu.judged[0], [](ObservationData& seen) {
    seen.gpu.reset();
    seen.timer = Timer::kBenchmark;
  });
  const Report old = Both(cpu, Result(Kernel(100us)));
  gpu.devices[0].name = "Other GPU";
  const Report report = Compare(old, Both(cpu, Result(Kernel(1000us))));
  EXPECT_EQ(report.Overall(), Verdict::kInvalid);
  EXPECT_THAT(report.Texts(Notice::Level::kError), ElementsAre(Says("no row pairs", "Fake H100")));
}

TEST_F(Comparing, RefusesAnOldSideThatHadNoGpu) {
  const Report now = Both(Result(Kernel(5us), "B"), Result(Kernel(100us)));
  Report old = Result(Kernel(5us), "B");
  gpu.absent = "no driver";
  old.Merge(Result(Kernel(100us)));
  old.gpu_skipped = true;
  const Report report = Compare(old, now);
  EXPECT_EQ(report.Overall(), Verdict::kInvalid);
  EXPECT_THAT(report.changes.at(1).findings, ElementsAre(Says("no GPU")));
}

TEST_F(Comparing, RefusesAGlobInAnotherSyntax) {
  const Report row = Result([&] { gpu.Launch("work", 5us); });
  for (const std::string glob :
       {"work|other", "work,other", "{work,other}", "*work*, *x*", "regex:wor", "wor.+", "wo.k",
        "[w]ork", "(work)", "void work", "::work"}) {
    EXPECT_THAT(Check(row, "kernel_count[" + glob + "] == 0"),
                ElementsAre(Says("Did you mean 'work'")))
        << glob;
  }
  for (const std::string glob : {"other|more", "slow::work", "work<double>", "*Tile<64, *"})
    EXPECT_THAT(Check(row, "kernel_count[" + glob + "] == 0"), ElementsAre()) << glob;
}

}  // namespace
}  // namespace kernelgate::internal
