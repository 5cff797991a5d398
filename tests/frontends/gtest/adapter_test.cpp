#include <map>
#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "tests/support/matchers.hpp"

namespace kernelgate::internal {
namespace {

using nlohmann::json;

class Tests : public testing::Test {
 protected:
  static Exited RunTests(const std::string& filter, std::vector<std::string> flags = {},
                         const std::vector<std::string>& variables = {}) {
    flags.insert(flags.begin(), {FAKE_TESTS, "--gtest_filter=" + filter});
    return RunProgram(flags, variables);
  }

  // The counter's values in the result file, by row.
  std::map<std::string, json> Stored(const std::string& counter) const {
    const json file = json::parse(ReadFile(folder / "r.json"));
    std::map<std::string, json> values;
    for (const json& rows : {file["benchmarks"], file["kernelgate"]["untimed_rows"]}) {
      for (const json& row : rows) values[row["name"]].push_back(row.value(counter, -1.0));
    }
    return values;
  }

  TempFolder folder;
  std::string out = "--gpu_out=" + folder / "r.json";
};

// ctest would take the tag in a failure's output for a skip.
Exited WithoutSkipTag(Exited run) {
  for (auto at = run.out.find("SKIPPED ]"); at != std::string::npos;
       at = run.out.find("SKIPPED ]")) {
    run.out.replace(at, 7, "skipped");
  }
  return run;
}

TEST_F(Tests, PassQuietly) {
  const Exited run = RunTests("Good.*");
  EXPECT_THAT(run, ExitsWith(0, "PASSED  ] 3 tests"));
  EXPECT_THAT(run.out, Not(HasSubstr("kernelgate:")));
}

TEST_F(Tests, FailWithTheEvidence) {
  EXPECT_THAT(RunTests("Bad.BreaksALimit"),
              ExitsWith(1, "Expected: meets kernel_count == 0 and sync_count == 0",
                        "in which\n  sync_count 1, limit == 0\n", "1 x cudaDeviceSynchronize"));
  EXPECT_THAT(RunTests("Bad.BreaksItsOwnLimit"),
              ExitsWith(1, "Bad.BreaksItsOwnLimit/trace: kernel_count 1, limit == 2", "Time(%)"));
}

TEST_F(Tests, FailOnWhatCannotBeJudgedEvenUnderNot) {
  EXPECT_THAT(RunTests("Bad.NegatesAMisspeltLimit"), ExitsWith(1, "Did you mean 'kernel_count'?"));
  EXPECT_THAT(RunTests("Bad.NegatesAnInvalidResult"), ExitsWith(1, "no GPU work"));
  EXPECT_THAT(RunTests("Bad.IgnoresAnInvalidResult"), ExitsWith(1, "no GPU work"));
  EXPECT_THAT(RunTests("Bad.OpensTwoWindows"), ExitsWith(1, "Another measurement is open"));
}

TEST_F(Tests, SkipWithoutAGpuWhileCpuOnesRun) {
  for (const std::vector<std::string>& flags : {std::vector<std::string>(), {out}}) {
    EXPECT_THAT(WithoutSkipTag(RunTests("Good.*:Plain.Cpu", flags, {"FAKE_NO_GPU=1"})),
                ExitsWith(0, "PASSED  ] 1 test", "skipped ] 3 tests", "no GPU: no driver"));
  }
  const Exited required = RunTests("Good.*:Plain.Cpu", {"--gpu_required"}, {"FAKE_NO_GPU=1"});
  EXPECT_THAT(required, ExitsWith(1, "PASSED  ] 1 test", "3 FAILED TESTS"));
  EXPECT_THAT(required.out, Not(HasSubstr("The set-up ran")));
  EXPECT_THAT(RunTests("Plain.Cpu", {out, "--gpu_required"}, {"FAKE_NO_GPU=1"}),
              ExitsWith(1, "no GPU"));
}

TEST_F(Tests, ThatSkipThemselvesFailOnlyWhereARequiredGpuIsMissing) {
  EXPECT_THAT(WithoutSkipTag(RunTests("Plain.Skips", {"--gpu_required"})), ExitsWith(0));
  const Exited lacking = RunTests("Plain.Skips", {"--gpu_required"}, {"FAKE_NO_GPU=1"});
  EXPECT_THAT(WithoutSkipTag(lacking), ExitsWith(1, "no GPU", "1 FAILED TEST"));
  EXPECT_EQ(WithoutSkipTag(lacking).out, lacking.out) << "CTest would take it for a skip.";
  EXPECT_THAT(WithoutSkipTag(RunTests("Plain.Cpu", {"--gpu_required"}, {"FAKE_SKIP_ALL=1"})),
              ExitsWith(0));
  EXPECT_THAT(WithoutSkipTag(
                  RunTests("Plain.Cpu", {"--gpu_required"}, {"FAKE_SKIP_ALL=1", "FAKE_NO_GPU=1"})),
              ExitsWith(1, "no GPU"));
}

TEST_F(Tests, AreEachTracedWholeIntoTheXmlAndTheResultFile) {
  ASSERT_THAT(RunTests("Typed*:Some/*1:*Death*:Good.Measures",
                       {out, "--gtest_repeat=2", "--gtest_output=xml:" + folder / "r.xml"}),
              ExitsWith(0, "kernelgate: pass"));
  const std::map<std::string, json> expected = {
      {"Typed/0.Clears", {0, 0}},          {"Typed/1.Clears", {0, 0}},
      {"Some/Sized.Launches/1", {2, 2}},   {"PlainDeathTest.Exits", {0, 0}},
      {"Good.Measures", {4, 4}},           {"Good.Measures/measure", {1, 1}},
      {"Good.Measures/measure#2", {1, 1}}, {"Good.Measures/named", {1, 1}}};
  EXPECT_EQ(Stored("kernel_count"), expected);
  EXPECT_THAT(ReadFile(folder / "r.xml"), Says(R"(name="memset_bytes" value="8")"));
}

TEST_F(Tests, AreJudgedByTheRulesThatMatchTheirNames) {
  const std::string limits = folder.Write("l.yaml", R"(rules:
  - {match: "Some/Sized.*", limits: [kernel_count <= 2]}
  - {match: Good.Measures/named, limits: [gpu_time <= 5us]}
  - {match: Good.Measure, limits: [gpu_time <= 5us]})");
  const Exited run = RunTests("Some/*:Good.Measures", {"--gpu_limits=" + limits});
  EXPECT_THAT(run,
              ExitsWith(1, "1 FAILED TEST", "Some/Sized.Launches/2: kernel_count 3, limit <= 2",
                        "5 limits checked", "Did you mean 'Good.Measures'?"));
  EXPECT_THAT(run.out, Not(HasSubstr("'Good.Measures/named' matches nothing")));
  EXPECT_THAT(RunTests("None", {"--gpu_limits=" + limits}), ExitsWith(1, "No test ran"));
}

TEST_F(Tests, MayFailALaunchUnlessALimitDependsOnIt) {
  const std::vector<std::string> failing = {"FAKE_FAILED_LAUNCH=1"};
  EXPECT_THAT(RunTests("*OnPurpose", {out}, failing), ExitsWith(0, "INVALID", "The launch failed"));
  EXPECT_THAT(RunTests("*OnPurpose", {"--gpu_limit=kernel_count < 9"}, failing), ExitsWith(1));
}

TEST_F(Tests, CanBeSharded) {
  std::size_t rows = 0;
  for (const std::string shard : {"0", "1", "2", "3", "4"}) {
    std::filesystem::remove(folder / "r.json");
    EXPECT_THAT(RunTests("Some/*", {out}, {"GTEST_TOTAL_SHARDS=5", "GTEST_SHARD_INDEX=" + shard}),
                ExitsWith(0));
    if (std::filesystem::exists(folder / "r.json")) rows += Stored("kernel_count").size();
  }
  EXPECT_EQ(rows, 4);
}

TEST_F(Tests, UnderAnotherMainRunButRefuseToIgnoreLimits) {
  EXPECT_THAT(RunProgram({OWN_MAIN}), ExitsWith(0, "PASSED  ] 1 test"));
  EXPECT_THAT(RunProgram({OWN_MAIN, "--gpu_limit=kernel_count == 0"}),
              ExitsWith(2, "under another main"));
  EXPECT_THAT(RunProgram({OWN_MAIN}, {"KERNELGATE_OUT=" + folder / "r.json"}),
              ExitsWith(2, "under another main"));
}

TEST(ListedTests, AreEachAccountedFor) {
  const std::string limit = "--gpu_limit=kernel_count < 9";
  EXPECT_THAT(RunProgram({FAKE_TESTS, limit, "--gtest_filter=Quitting.*:Plain.Cpu"}),
              ExitsWith(2, "2 cases were listed but did not run"));
  EXPECT_THAT(RunProgram({FAKE_TESTS, limit, "--gtest_filter=Good.Traces", "--gtest_repeat=0"}),
              ExitsWith(1, "did not run", "Good.Traces"));
  EXPECT_THAT(RunProgram({FAKE_TESTS, "--gtest_filter=Quitting.*"}),
              ExitsWith(2, "in the middle of its tests"));
  EXPECT_THAT(RunProgram({FAKE_TESTS, "--gtest_filter=PlainDeathTest.*"}), ExitsWith(0));
}

TEST_F(Tests, FailOnAMistakenLimitButNotOnWhatIsUnsure) {
  EXPECT_THAT(RunTests("Doubtful.*"), ExitsWith(0, "peak"));
  EXPECT_THAT(RunTests("Mistaken.*"), ExitsWith(1, "write [*wor*]", "write [*ork*]"));
}

}  // namespace
}  // namespace kernelgate::internal
