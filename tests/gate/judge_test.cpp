#include "gate/judge.hpp"

#include <cmath>

#include "gate/unused_rules.hpp"
#include "tests/support/fake_meter.hpp"

namespace kernelgate::internal {
namespace {

class Judging : public FakeMeter {
 protected:
  Judged JudgeCpu(const Values& counters = {}) const {
    Measurement plain;
    plain.seen.timer = Timer::kBenchmark;
    plain.seen.times = {Seconds(2e-6), Seconds(1e-6)};
    return JudgeMeasurement(plain, CaseWithCounters("Cpu", counters), gate);
  }

  void AddRule(const char* match, const char* model, const char* limit) {
    std::vector<Rule> rules = gate.rules.all();
    rules.push_back({match, model, {ParseLimit(limit)}, {}, {}});
    gate.rules = Rules(rules);
  }

  static auto Is(Verdict verdict, const std::string& problem) {
    return AllOf(testing::Property(&Judged::verdict, verdict),
                 testing::Property(&Judged::Problems, Contains(HasSubstr(problem))));
  }

  Gate& gate = settings.gate;
};

TEST_F(Judging, SaysByHowMuchALimitIsBroken) {
  const Measurement m = Take(Kernel(5080ns));
  EXPECT_THAT(Under(m, "gpu_time <= 4us").Problems(),
              ElementsAre("gpu_time 5.08 us, limit <= 4 us (+27%)"));
  EXPECT_THAT(
      Under(m, "kernel_count == 0").Problems(),
      ElementsAre(
          "kernel_count 1, limit == 0\n          1 x kernel<<<1, 1>>>, by cudaLaunchKernel"));
  EXPECT_EQ(Under(m, "gpu_time <= 5.08us").verdict(), Verdict::kPass);
}

TEST_F(Judging, ShowsEnoughDigitsToTellANearMiss) {
  EXPECT_THAT(Under(Take(Kernel(4001ns)), "gpu_time <= 4us"), Is(Verdict::kFail, "4.001 us"));
}

TEST_F(Judging, HoldsACountToEveryCall) {
  int call = 0;
  const auto body = [&] {
    gpu.Launch("kernel", 10us);
    if (++call % 50 != 0) gpu.Launch("kernel", 10us);
  };
  const Measurement m = Take(body, Options().Samples(200));
  EXPECT_THAT(Under(m, "kernel_count == 2"), Is(Verdict::kFail, "of 200 calls"));
  EXPECT_EQ(Under(m, "kernel_count >= 1").verdict(), Verdict::kPass);
}

TEST_F(Judging, SuggestsTheNearestMetricOrCounter) {
  const Measurement m = Take(Kernel(5us));
  EXPECT_THAT(Under(m, "gpu_tme < 1s"), Is(Verdict::kInvalid, "Did you mean 'gpu_time'?"));
  EXPECT_THAT(Under(m, "flop > 1", {{"flops", 2}}), Is(Verdict::kInvalid, "Did you mean 'flops'?"));
}

TEST_F(Judging, TakesASelectorWithoutAMatchAsNoCountAndNoTime) {
  const Measurement m = Take(Kernel(5us));
  EXPECT_EQ(Under(m, "kernel_count[*gemm*] == 0").verdict(), Verdict::kPass);
  EXPECT_THAT(Under(m, "kernel_time[*gemm*] < 1s"), Is(Verdict::kInvalid, "The kernels: kernel"));
}

TEST_F(Judging, JudgesTheRowsOwnColumnsAndCounters) {
  const Measurement m = Take(Kernel(5us));
  EXPECT_EQ(Under(m, "real_time == 5us").verdict(), Verdict::kPass);
  EXPECT_EQ(Under(m, "cpu_time <= 14us").verdict(), Verdict::kPass);
  EXPECT_THAT(Under(m, "cpu_time <= 13us"), Is(Verdict::kInvalid, "or limit gpu_time"));
  EXPECT_THAT(Under(m, "bandwidth_pct >= 80%", {{"bytes_per_second", 4e11}}),
              Is(Verdict::kFail, "bandwidth_pct 40%"));
  EXPECT_THAT(Under(m, "bandwidth_pct >= 80%"), Is(Verdict::kInvalid, "SetBytesProcessed"));
  EXPECT_THAT(Under(m, "x != 1", {{"x", NAN}}), Is(Verdict::kInvalid, "nan"));
}

TEST_F(Judging, DoesNotDecideALimitThatTheBiasCouldFlip) {
  const Measurement m = TraceOnce(Kernel(200us, {0.5}));
  EXPECT_THAT(Under(m, "kernel_time <= 250us"), Is(Verdict::kInvalid, "true value lies anywhere"));
  EXPECT_THAT(Under(m, "kernel_time >= 250us"), Is(Verdict::kInvalid, "true value lies anywhere"));
  EXPECT_EQ(Under(m, "kernel_time <= 310us").verdict(), Verdict::kPass);
  EXPECT_EQ(Under(m, "kernel_time <= 110us").verdict(), Verdict::kFail);
}

TEST_F(Judging, StillJudgesCountsBesideAnotherProcess) {
  gpu.Share(0, 7);
  const Judged row = Under(Take(Kernel(5us)), "kernel_count == 1", {{"bytes_per_second", 1}});
  EXPECT_THAT(row, Is(Verdict::kInvalid, "Another process"));
  EXPECT_EQ(row.checks.at(0).verdict, Verdict::kPass);
  EXPECT_FALSE(row->times);
  EXPECT_EQ(row->values.count("bytes_per_second"), 0);
}

TEST_F(Judging, AddsUpTheLimitsOfCodeFlagsAndMatchingRules) {
  gate.limits = {ParseLimit("gpu_time < 2s")};
  AddRule("Add/*", "*H100*", "gpu_time < 3s");
  AddRule("Add/*", "*A100*", "gpu_time < 1ns");
  AddRule("Add", "*", "gpu_time < 1ns");
  const Judged row = Under(Take(Kernel(5us)), "gpu_time < 1s");
  EXPECT_EQ(row.verdict(), Verdict::kPass);
  EXPECT_EQ(row.checks.size(), 3);
}

TEST_F(Judging, SparesACpuRowOnlyTheGpuLimitsMeantForAll) {
  gate.limits = {ParseLimit("gpu_time < 1ns")};
  AddRule("*", "*", "kernel_count == 1");
  EXPECT_EQ(JudgeCpu().verdict(), Verdict::kPass);
  AddRule("*", "*", "real_time < 1us");
  EXPECT_THAT(JudgeCpu(), Is(Verdict::kFail, "real_time 2 us"));
  AddRule("Cpu", "*", "kernel_count == 1");
  EXPECT_THAT(JudgeCpu(), Is(Verdict::kInvalid, "This is a CPU benchmark"));
}

TEST_F(Judging, ReportsLimitsThatCannotDoTheirJob) {
  gate.limits = {ParseLimit("gpu_time < 1s"), ParseLimit("gpu_tme < 1s")};
  AddRule("Ad/4", "*", "gpu_time < 1s");
  Report report;
  report.gpu_skipped = true;
  ReportUnusedRules(gate, {Catalogue::Of::kBenchmarks, false, {"Add/4"}}, report);
  EXPECT_THAT(report.Texts(Notice::Level::kError), ElementsAre(Says("needs a GPU benchmark")));
  EXPECT_THAT(report.Texts(Notice::Level::kWarning),
              ElementsAre(Says("gpu_tme", "Did you mean 'gpu_time'?"),
                          Says("'Ad/4' matches nothing", "Did you mean 'Add/4'?")));
}

TEST_F(Judging, ExitCodesRankInvalidOverFailOverSkipped) {
  Report report;
  report.gpu_skipped = true;
  EXPECT_EQ(ExitCode(report.Overall()), 2);
  const auto code_after_adding = [&](Verdict verdict) {
    report.judged.push_back({JudgeCpu().observation, {Check("", verdict, "")}});
    return ExitCode(report.Overall());
  };
  EXPECT_EQ(code_after_adding(Verdict::kPass), 0);
  EXPECT_EQ(code_after_adding(Verdict::kSkipped), 77);
  EXPECT_EQ(code_after_adding(Verdict::kFail), 1);
  EXPECT_EQ(code_after_adding(Verdict::kInvalid), 2);
  EXPECT_EQ(code_after_adding(Verdict::kPass), 2);
}

TEST_F(Judging, TakesNothingForAPassUntilItIsMeasured) {
  EXPECT_EQ(JudgeMeasurement(Measurement(), {"A"}, {}).verdict(), Verdict::kInvalid);
  EXPECT_EQ(Judged{Observation(ObservationData())}.verdict(), Verdict::kInvalid);
}

TEST_F(Judging, ReadsAGlobAsItWasMeantOrNamesTheNearMiss) {
  const Measurement m = Take([&] { gpu.Launch("_ZN7samples15transpose_naiveEPf", 5us); });
  for (const std::string glob :
       {"\"*naive*\"", "'*naive*'", R"(\"*naive*\")", " *naive* ", "transpose_naive", "*NAIVE*"})
    EXPECT_GE(Under(m, "kernel_count[" + glob + "] == 0").verdict(), Verdict::kFail) << glob;
  EXPECT_THAT(Under(m, "kernel_count[naive] == 0"), Is(Verdict::kInvalid, "transpose_naive"));
  EXPECT_EQ(Under(m, "kernel_count[*tiled*] == 0").verdict(), Verdict::kPass);
}

TEST_F(Judging, AsksForTheUnitOfAFloorThatWouldHoldAnyway) {
  EXPECT_THAT(ErrorOf([] { ParseLimit("sm_clock >= 2500"); }), Says("unit"));
  const Measurement m = Take(Kernel(5us));
  EXPECT_EQ(Under(m, "sm_clock >= 2500 MHz").verdict(), Verdict::kFail);
  EXPECT_THAT(Under(m, "bandwidth_pct >= 0.8", {{"bytes_per_second", 4e11}}),
              Is(Verdict::kInvalid, "Write the unit"));
}

TEST_F(Judging, LetsACounterOfTheUsersBeNegative) {
  const Measurement m = Take(Kernel(5us));
  EXPECT_EQ(Under(m, "delta < 0", {{"delta", -0.5}}).verdict(), Verdict::kPass);
  EXPECT_EQ(Under(m, "delta > -0.1", {{"delta", -0.5}}).verdict(), Verdict::kFail);
}

TEST_F(Judging, LetsNoCounterOfTheUsersStandInForALostMetric) {
  gpu.no_counters = "Denied.";
  EXPECT_THAT(Under(Take(Kernel(5us), Options().Counters({"instructions"})), "instructions < 9",
                    {{"instructions", 1}}),
              Is(Verdict::kInvalid, "Denied."));
}

TEST_F(Judging, SaysWhenTheGpuOfARuleMatchesNothing) {
  for (const auto& [model, level] : {std::pair("H100", Notice::Level::kError),
                                     {"*h100*", Notice::Level::kError},
                                     {"*A100*", Notice::Level::kUnsure}}) {
    gate = {};
    AddRule("*", model, "gpu_time < 1ns");
    Report report = ReportOf({JudgeMeasurement(Take(Kernel(5us)), {"A"}, gate)});
    ReportUnusedRules(gate, {Catalogue::Of::kResults, true}, report);
    EXPECT_THAT(report.Texts(level), ElementsAre(Says(model, "matches nothing", "Fake H100")));
    report.strict = true;
    EXPECT_GE(report.Overall(), Verdict::kFail);
  }
}

}  // namespace
}  // namespace kernelgate::internal
