#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "base/files.hpp"
#include "tests/ctest/user_project.hpp"

namespace kernelgate::internal {
namespace {

using Discovery = UserProject;

TEST_F(Discovery, GivesEachOddNameATestThatRunsOnlyIt) {
  ASSERT_THAT(Configure("ARGS --benchmark_filter=Odd PROPERTIES TIMEOUT 30"), ExitsWith(0));
  const auto listing = nlohmann::json::parse(CTest({"--show-only=json-v1"}, {"FAKE_NO_GPU=1"}).out);
  std::vector<std::string> names;
  for (const auto& test : listing["tests"]) {
    names.push_back(test["name"]);
    EXPECT_THAT(test["properties"].dump(), Says("RESOURCE_LOCK", "LABELS", "TIMEOUT"));
    EXPECT_THAT(RunProgram(test["command"]), ExitsWith(0, "Rows: 1 pass."));
  }
  EXPECT_THAT(names, ElementsAre("cases.Odd<std::pair<int, float*>, 2>", "cases.Odd [a;b] ]==] [",
                                 R"(cases.Odd "q" \ ${x} $<y> (a|b)+? ^#)"));
  EXPECT_THAT(CTest({}), ExitsWith(0, "100% tests passed", "out of 3"));
}

TEST_F(Discovery, TurnsExactlyTheTestRedWhoseLimitIsBroken) {
  const std::string limits =
      folder.Write("l.yaml", "rules: [{match: Add/8, limits: [gpu_time <= 7us]}]");
  ASSERT_THAT(Configure("LIMITS \"" + limits + "\" LIMIT \"kernel_count[*] > 0\" \"late == 7\""),
              ExitsWith(0));
  EXPECT_THAT(CTest({"-R", "Add", "-j", "4"}),
              ExitsWith(8, "1 tests failed out of 2", "cases.Add/8 (Failed)", "4 limits checked",
                        "Add/8: gpu_time 8 us, limit <= 7 us (+14%)"));
}

TEST_F(Discovery, SkipsWithoutAGpuUnlessOneIsRequired) {
  ASSERT_THAT(Configure(""), ExitsWith(0));
  EXPECT_THAT(CTest({"-R", "Last"}, {"FAKE_NO_GPU=1"}), ExitsWith(0, "cases.Last (Skipped)"));
  ASSERT_THAT(Configure("REQUIRED"), ExitsWith(0));
  EXPECT_THAT(CTest({"-R", "Last"}, {"FAKE_NO_GPU=1"}), ExitsWith(8, "cases.Last (Failed)"));
}

TEST_F(Discovery, WorksWithSeveralConfigurations) {
  ASSERT_THAT(Configure("", FAKE_CASES, "Ninja Multi-Config"), ExitsWith(0));
  EXPECT_THAT(CTest({"-C", "Debug", "-R", "Last"}), ExitsWith(0, "100% tests passed", "out of 1"));
  EXPECT_THAT(CTest({}).all(), Says("ctest -C Release"));
}

TEST_F(Discovery, IsRedWhereNothingCanBeListed) {
  ASSERT_THAT(Configure("", folder / "missing"), ExitsWith(0));
  EXPECT_THAT(CTest({}), ExitsWith(8, "cases_NOT_BUILT"));
  ASSERT_THAT(Configure("", STOCK_MAIN), ExitsWith(0));
  EXPECT_THAT(CTest({}), ExitsWith(8, "cases_NOT_LISTED", "Remove BENCHMARK_MAIN()"));
}

TEST_F(Discovery, RefusesArgumentsThatWouldDropALimit) {
  EXPECT_THAT(Configure("LIMTS l.yaml"), ExitsWith(1, "unexpected 'LIMTS;l.yaml'"));
  EXPECT_THAT(Configure("LIMITS ${UNSET}"), ExitsWith(1, "has no value"));
}

TEST_F(Discovery, FindsEveryKindOfGoogleTestAndKeepsItsOutcome) {
  call = "kernelgate_discover_tests(cases ";
  ASSERT_THAT(Configure("LIMIT \"kernel_count <= 2\"", FAKE_TESTS), ExitsWith(0));
  EXPECT_THAT(CTest({"-R", "Plain|Typed|Sized|Death|SkipTag"}),
              ExitsWith(8, "2 tests failed out of 11", "cases.Some/Sized.Launches/2 (Failed)",
                        "cases.Bad.PrintsTheSkipTag (Failed)", "cases.Plain.Skips (Skipped)",
                        "cases.Plain.DISABLED_Off (Disabled)"));
}

TEST_F(Discovery, RunsEachTypedTestWhateverItsName) {
  call = "kernelgate_discover_tests(cases ";
  ASSERT_THAT(Configure("", FAKE_TESTS), ExitsWith(0));
  EXPECT_THAT(CTest({"-R", "Named"}),
              ExitsWith(8, "4 tests failed out of 5", "Named/unsigned int.IsFloat (Failed)",
                        "Named/ns::v<a&>.IsFloat (Failed)", "Named/fp8-e4m3.IsFloat (Failed)",
                        "Named/a;b[\\*#.IsFloat (Failed)"));
}

TEST_F(Discovery, IsRedWhereAListedTestDoesNotRun) {
  call = "kernelgate_discover_tests(cases ";
  ASSERT_THAT(Configure("", FAKE_TESTS), ExitsWith(0));
  EXPECT_THAT(CTest({"-R", "Plain.Cpu"}, {"GTEST_TOTAL_SHARDS=2", "GTEST_SHARD_INDEX=1"}),
              ExitsWith(8, "cases.Plain.Cpu (Failed)"));
}

TEST_F(Discovery, IsRedWhereTestsWouldIgnoreTheirLimits) {
  call = "kernelgate_discover_tests(cases ";
  ASSERT_THAT(Configure("LIMIT \"kernel_count <= 2\"", OWN_MAIN), ExitsWith(0));
  EXPECT_THAT(CTest({}), ExitsWith(8, "cases_NOT_GATED", "Link kernelgate::gtest_main"));
}

TEST_F(Discovery, HasATestForARuleThatMatchesNothing) {
  const std::string limits =
      folder.Write("l.yaml", "rules: [{match: Last, limits: [gpu_time < 1s]}]");
  ASSERT_THAT(Configure("LIMITS \"" + limits + "\" ARGS --benchmark_filter=^Add"), ExitsWith(0));
  EXPECT_THAT(CTest({}), ExitsWith(0, "out of 3"));
  folder.Write("l.yaml", "rules: [{match: Lsat, limits: [gpu_time < 1s]}]");
  EXPECT_THAT(CTest({}),
              ExitsWith(8, "1 tests failed", "cases_RULES.l.yaml", "Did you mean 'Last'?"));
}

TEST_F(Discovery, UpdatesAndHoldsABaseline) {
  ASSERT_THAT(Configure("BASELINE \"" + folder / "base\" ARGS \"--benchmark_filter=^Add|Tuned\""),
              ExitsWith(0));
  ASSERT_THAT(CTest({"-j4"}, {"KERNELGATE_UPDATE_BASELINE=1"}), ExitsWith(0));
  EXPECT_THAT(CTest({}), ExitsWith(0));
  EXPECT_THAT(CTest({}, {"FAKE_TUNED_US=103"}),
              ExitsWith(8, "1 tests failed", "cases.Tuned (Failed)"));
  EXPECT_THAT(CTest({}, {"FAKE_TUNED_US=103", "KERNELGATE_ACCEPT=Tuned"}), ExitsWith(0));
  EXPECT_THAT(CTest({}, {"FAKE_TUNED_US=0"}),
              ExitsWith(8, "1 tests failed", "Tuned: It is in the baseline"));
}

TEST_F(Discovery, AddsATestForAWholeProgram) {
  call = "kernelgate_add_test(NAME app COMMAND cases start launch ";
  ASSERT_THAT(Configure("LIMIT \"kernel_count == 2\" \"memcpy_count == 0\" ARGS launch RUNS 2",
                        FAKE_PROGRAM),
              ExitsWith(0));
  EXPECT_THAT(CTest({"-V"}), ExitsWith(0, "app: 10 us", "2 runs", "2 limits checked"));
}

// The GPUs that the tests saw. No two may have held the same one at once.
std::set<std::string> GpusHeldInTurn(const Exited& run) {
  std::map<std::string, std::map<long, long>> turns;
  for (auto at = run.out.find("held "); at != std::string::npos;
       at = run.out.find("held ", at + 1)) {
    std::istringstream words(run.out.substr(at + 5, 80));
    std::string gpu;
    long start = 0;
    words >> gpu >> start;
    words >> turns[gpu][start];
  }
  std::set<std::string> gpus;
  for (const auto& [gpu, spans] : turns) {
    gpus.insert(gpu);
    long free_at = 0;
    for (const auto& [start, end] : spans) EXPECT_GE(start, std::exchange(free_at, end)) << run;
  }
  return gpus;
}

TEST_F(Discovery, NeverLetsTwoTestsShareAGpu) {
  ASSERT_THAT(Configure("ARGS --benchmark_filter=ShowVisible"), ExitsWith(0));
  const std::vector<std::string> two = {"FAKE_TWO_GPUS=1", "CUDA_VISIBLE_DEVICES=5,GPU-ab"};
  EXPECT_THAT(GpusHeldInTurn(CTest({"-j4", "-V"}, {"CUDA_VISIBLE_DEVICES=3"})), ElementsAre("3"));
  EXPECT_THAT(GpusHeldInTurn(CTest({"-j4", "-V"}, two)), ElementsAre("5", "GPU-ab"));
  const std::string many_slots = folder.Write(
      "gpus.json",
      R"({"version": {"major": 1, "minor": 0}, "local": [{"gpus": [{"id": "1", "slots": 100}]}]})");
  EXPECT_THAT(GpusHeldInTurn(CTest({"-j4", "-V", "--resource-spec-file", many_slots}, two)),
              ElementsAre("GPU-ab"));
}

TEST_F(Discovery, HandsMetricsToCDashAndOnlyToIt) {
  ASSERT_THAT(Configure("ARGS --benchmark_filter=^Add/8"), ExitsWith(0));
  EXPECT_THAT(CTest({"-V"}).out, Not(HasSubstr("CTestMeasurement")));
  folder.Write("build/DartConfiguration.tcl", "BuildDirectory: " + folder / "build\n");
  ASSERT_THAT(CTest({"-T", "Test"}), ExitsWith(0));
  const std::string tag = ReadFile(folder / "build/Testing/TAG");
  EXPECT_THAT(ReadFile(folder / "build/Testing/" + tag.substr(0, tag.find('\n')) + "/Test.xml"),
              Says(R"(<NamedMeasurement type="numeric/double" name="Add/8 gpu_time">)",
                   "<Value>8e-06</Value>"));
}

TEST_F(Discovery, MissesARowOfTheBaselineThoughTheFirstTestIsDisabled) {
  call = "kernelgate_discover_tests(cases ";
  ASSERT_THAT(
      Configure("BASELINE \"" + folder / "base\" ARGS --gtest_filter=DISABLED_First.*:Some/*",
                FAKE_TESTS),
      ExitsWith(0));
  ASSERT_THAT(CTest({}, {"KERNELGATE_UPDATE_BASELINE=1"}),
              ExitsWith(0, "DISABLED_First.Off (Disabled)"));
  EXPECT_THAT(CTest({}, {"FAKE_FEWER_SIZES=1"}),
              ExitsWith(8, "1 tests failed", "Launches/3: It is in the baseline"));
}

TEST_F(Discovery, HasATestForARuleWhoseGpuIsMisspelt) {
  const std::string limits =
      folder.Write("l.yaml", "rules: [{match: Last, gpu: H100, limits: [gpu_time < 1ns]}]");
  ASSERT_THAT(Configure("LIMITS \"" + limits + "\" ARGS --benchmark_filter=Last"), ExitsWith(0));
  EXPECT_THAT(CTest({}), ExitsWith(8, "cases_RULES.l.yaml", "'gpu: H100' matches nothing"));
}

}  // namespace
}  // namespace kernelgate::internal
