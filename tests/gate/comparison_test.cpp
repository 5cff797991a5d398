#include "gate/comparison.hpp"

#include "formats/result_file.hpp"
#include "formats/result_reader.hpp"
#include "gate/stored.hpp"
#include "tests/support/fake_meter.hpp"

namespace kernelgate::internal {
namespace {

using Kind = Change::Kind;

class Comparing : public FakeMeter {
 protected:
  // Through a file, as a baseline comes.
  Report Result(const Body& body, const std::string& name = "A", const Options& options = {}) {
    Report report;
    Row row;
    row.name = name;
    row.executable = "app";
    report.rows.push_back(JudgeGpuRow(row, Take(body, options), options.values(), {}));
    return ParseResult(ResultJson(report));
  }

  static Report Both(Report first, Report second) {
    Report both;
    both.Merge(std::move(first));
    both.Merge(std::move(second));
    return both;
  }

  Report Compare(const Report& before, Report after, Scope scope = Scope::kEverything) const {
    CompareWithBaseline(before, policy, scope, after);
    return after;
  }

  Change ChangeOf(const Body& before, const Body& after) {
    const Report old = Result(before);
    return Compare(old, Result(after)).changes.at(0);
  }

  static std::vector<std::string> Check(Report report, const std::string& limit) {
    JudgeStoredRow(report.rows[0], {{ParseLimit(limit)}, {}});
    return report.rows[0].Problems();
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
  EXPECT_THAT(
      change.causes,
      ElementsAre(
          "grown: 55 us, was 50 us (+10%); registers 64, was 32; local memory 16 B, was 0 B"));
}

TEST_F(Comparing, FailsOneMoreCopyAndPointsOutALostKernel) {
  const Body with_copy = [&] {
    gpu.Launch("kernel", 500us);
    gpu.Copy(Direction::kDeviceToHost, 4, 1us);
  };
  const Change more = ChangeOf(Kernel(500us), with_copy);
  EXPECT_EQ(more.verdict(), Verdict::kFail);
  EXPECT_THAT(more.Explanation(),
              Says("d2h_count 1, was 0", "[memcpy D2H]: appeared, 1 call, 1 us"));
  const Change less = ChangeOf(
      [&] {
        gpu.Launch("check", 20us);
        gpu.Launch("kernel", 50us);
      },
      Kernel(50us));
  EXPECT_EQ(less.verdict(), Verdict::kPass);
  EXPECT_THAT(less.Explanation(),
              Says("kernel_count 1, was 2", "no work was lost", "check: vanished"));
}

TEST_F(Comparing, IsUnsureOfWorkThatIsMoreInOnlySomeCalls) {
  int call = 0;
  EXPECT_EQ(ChangeOf(Kernel(500us),
                     [&] {
                       gpu.Launch("kernel", 500us);
                       if (++call % 5 == 0) gpu.Launch("rare", 1us);
                     })
                .kind,
            Kind::kUnsure);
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
    gpu.Sleep(50us);
    gpu.Launch("kernel", 104us);
  };
  policy.tolerance = ParseTolerance("1%");
  policy.rules = {{"*", "*", {}, ParseTolerance("3%"), {}},
                  {"A", "*H100*", {}, ParseTolerance("5%"), {}}};
  EXPECT_EQ(ChangeOf(Kernel(100us), sleepy).kind, Kind::kSame);
  policy.rules[0].compare = {"host_time", "kernel_time[kernel]", "sync_count"};
  EXPECT_THAT(ChangeOf(Kernel(100us), sleepy).findings, ElementsAre(Says("host_time 163 us")));
  policy.rules[0].compare = {"host_tme"};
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
  const auto altered = [&](const std::function<void(Row&)>& alter) {
    Report report = a;
    alter(report.rows[0]);
    return report;
  };
  const Report other_gpu = altered([](Row& row) { row.gpu->device.name = "A100"; });
  const Report other_program = altered([](Row& row) { row.executable = "other"; });
  EXPECT_THAT(Compare(other_gpu, a).errors, ElementsAre(Says("No row pairs", "rows for A100")));
  EXPECT_EQ(Compare(Both(other_gpu, a), a).changes.size(), 1);
  EXPECT_EQ(Compare(altered([](Row& row) { row.gpu->cache = CacheMode::kHot; }), a).Overall(),
            Verdict::kInvalid);
  EXPECT_EQ(Compare(other_program, a).Overall(), Verdict::kPass);
  EXPECT_EQ(Compare(Both(other_program, a), a).Overall(), Verdict::kFail);
  EXPECT_EQ(Compare(Both(other_program, a), a, Scope::kOwnExecutables).Overall(), Verdict::kPass);
  EXPECT_THAT(
      Compare(altered([](Row& row) { row.timer = Timer::kNvbench; }), a).changes.at(0).findings,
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
  EXPECT_THAT(Check(steady, "kernel_time < 250us"), ElementsAre(Says("bias could decide")));

  int call = 0;
  const Report varying = Result([&] {
    for (int i = ++call % 5 == 0 ? 1 : 0; i < 2; ++i) gpu.Launch("kernel", 10us);
  });
  EXPECT_THAT(Check(varying, "kernel_count == 2"),
              ElementsAre(Says("kernel_count 1", "in some calls")));
  EXPECT_THAT(Check(varying, "kernel_count[k*] == 2"),
              ElementsAre(Says("Set the limit when measuring")));
}

}  // namespace
}  // namespace kernelgate::internal
