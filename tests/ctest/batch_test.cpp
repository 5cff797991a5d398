#include <csignal>
#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "tests/ctest/user_project.hpp"

namespace kernelgate::internal {
namespace {

namespace fs = std::filesystem;

class BatchedTests : public UserProject {
 protected:
  Exited ConfigureBatch(const std::string& filter, const std::string& arguments = "",
                        const std::string& program = FAKE_CASES) {
    return Configure("BATCH ARGS \"--benchmark_filter=" + filter + "\" " + arguments, program);
  }

  // The fixture is the first. Their commands work until ctest starts again.
  nlohmann::json ListTests(std::vector<std::string> flags = {},
                           const std::vector<std::string>& variables = {}) {
    flags.emplace_back("--show-only=json-v1");
    return nlohmann::json::parse(CTest(flags, variables).out)["tests"];
  }

  // A script that lists the benchmarks, but runs `otherwise` in their place.
  std::string Wrapper(const std::string& otherwise) {
    std::string path =
        folder.Write("wrapper", "#!/bin/sh\ncases='" FAKE_CASES
                                "'\n[ -n \"$KERNELGATE_LIST_FILE\" ] && exec \"$cases\" \"$@\"\n" +
                                    otherwise);
    fs::permissions(path, fs::perms::owner_all);
    return path;
  }

  std::string WithBaseline() const { return "BASELINE \"" + folder / "base\""; }
  std::string IntoResults() const { return "KERNELGATE_OUT=" + folder / "results/"; }
  Exited CheckFolder() const { return RunProgram({FAKE_COMMAND, "check", folder / "results"}); }
};

TEST_F(BatchedTests, StartTheProgramOnceAndLeaveTheGpuToTheFixture) {
  ASSERT_THAT(ConfigureBatch("Odd", "PROPERTIES RESOURCE_LOCK mine LABELS nightly",
                             Wrapper("echo x >> \"$0.starts\"; exec \"$cases\" \"$@\"")),
              ExitsWith(0));
  EXPECT_THAT(CTest({"-j4", "-V"}), ExitsWith(0, "out of 4", "Odd [a;b] ]==] [: 5 us",
                                              R"(Odd "q" \ ${x} $<y> (a|b)+? ^#: 5 us)"));
  EXPECT_EQ(ReadFile(folder / "wrapper.starts"), "x\n");
  const nlohmann::json tests = ListTests();
  EXPECT_THAT(tests[0]["properties"].dump(), Says(R"(["gpu","mine"])", "nightly"));
  for (std::size_t i = 1; i < tests.size(); ++i) {
    EXPECT_THAT(tests[i]["properties"].dump(),
                AllOf(Says("FIXTURES_REQUIRED", "nightly"), Not(Says("RESOURCE"))));
  }
}

TEST_F(BatchedTests, HaveEachTheirOwnOutputAndExitCode) {
  const std::string limits =
      folder.Write("l.yaml", "rules: [{match: Add/8, limits: [gpu_time <= 7us]}]");
  ASSERT_THAT(ConfigureBatch("^Add|CpuFirst|BadBody",
                             "LIMITS \"" + limits + "\" LIMIT \"kernel_count == 1\""),
              ExitsWith(0));
  const nlohmann::json tests = ListTests();
  ASSERT_THAT(RunProgram(tests[0]["command"]), ExitsWith(0));
  EXPECT_THAT(RunProgram(tests[1]["command"]), ExitsWith(0, "CpuFirst/iterations:2: 1 ms"));
  EXPECT_THAT(RunProgram(tests[2]["command"]), ExitsWith(0, "Add/4: 4 us", "Rows: 1 pass."));
  EXPECT_THAT(RunProgram(tests[3]["command"]), ExitsWith(1, "gpu_time 8 us, limit <= 7 us"));
  EXPECT_THAT(RunProgram(tests[4]["command"]), ExitsWith(2, "oops", "Rows: 1 invalid."));
}

TEST_F(BatchedTests, GoOnAfterAFaultACrashAHangAndAnExit) {
  ASSERT_THAT(ConfigureBatch("Add/4|Bad(Fault|Crash|Hang|Exit)|Last", "PROPERTIES TIMEOUT 1"),
              ExitsWith(0));
  EXPECT_THAT(CTest({}),
              ExitsWith(8, "4 tests failed out of 7", "BadFault: A kernel faulted",
                        "BadCrash: The program died of signal 11", "BadHang: --timeout ended",
                        "BadExit: The program ended in the middle"));
}

TEST_F(BatchedTests, RunEveryNamesakeThoughACrashComesBetween) {
  ASSERT_THAT(ConfigureBatch("Twin|Last"), ExitsWith(0));
  EXPECT_THAT(CTest({}, {"FAKE_TWINS=1"}),
              ExitsWith(8, "2 tests failed out of 4", "Twin#2: kernel_count 1"));
}

TEST_F(BatchedTests, SkipWithoutAGpuUnlessOneIsRequired) {
  ASSERT_THAT(ConfigureBatch("CpuFirst|Last"), ExitsWith(0));
  EXPECT_THAT(CTest({}, {"FAKE_NO_GPU=1"}).all(),
              AllOf(Says("cases.Last (Skipped)", "100%"), Not(Says("iterations:2 (Skipped)"))));
  ASSERT_THAT(ConfigureBatch("CpuFirst|Last", WithBaseline()), ExitsWith(0));
  EXPECT_THAT(CTest({}, {"FAKE_NO_GPU=1"}), ExitsWith(0, "iterations:2 (Skipped)"));
  ASSERT_THAT(ConfigureBatch("CpuFirst|Last", "REQUIRED"), ExitsWith(0));
  EXPECT_THAT(CTest({}, {"FAKE_NO_GPU=1"}), ExitsWith(8, "1 tests failed", "cases.Last (Failed)"));
}

TEST_F(BatchedTests, NeverTakeTheVerdictOfAnEarlierRunOrBuild) {
  const std::string program = Wrapper(R"(exec "$cases" "$@")");
  ASSERT_THAT(ConfigureBatch("Last", "", program), ExitsWith(0));
  ASSERT_THAT(CTest({"-R", "Last"}, {IntoResults()}), ExitsWith(0));
  EXPECT_THAT(CTest({"-R", "Last", "-FA", ".*"}, {IntoResults()}),
              ExitsWith(8, "cases_BATCH did not measure this benchmark"));
  EXPECT_THAT(CheckFolder(), ExitsWith(2, "cases_BATCH did not measure"));

  const nlohmann::json tests = ListTests();
  EXPECT_EQ(std::distance(fs::directory_iterator(folder / "build/kernelgate-ctest/batches"), {}),
            1);
  ASSERT_THAT(RunProgram(tests[0]["command"]), ExitsWith(0));
  Wrapper("exit 1");
  EXPECT_THAT(RunProgram(tests[1]["command"]), ExitsWith(2, "has changed since cases_BATCH"));
}

TEST_F(BatchedTests, FailWhereTheBatchIsKilledOrInterrupted) {
  ASSERT_THAT(ConfigureBatch("Last", "", Wrapper(R"("$cases" "$@"; kill -$SIGNAL $PPID)")),
              ExitsWith(0));
  EXPECT_THAT(CTest({}, {"SIGNAL=TERM"}), ExitsWith(8, "An interrupt ended the batch"));
  EXPECT_THAT(CTest({}, {"SIGNAL=KILL", "TMPDIR=" + folder / "", IntoResults()}),
              ExitsWith(8, "cases.Last (Not Run)"));
  EXPECT_THAT(CheckFolder(), ExitsWith(2, "did not finish"));
}

TEST_F(BatchedTests, FailWithoutARowAndOnAnErrorOfNoRow) {
  ASSERT_THAT(ConfigureBatch("^Add", "", Wrapper(R"("$cases" --benchmark_filter=Add/4)")),
              ExitsWith(0));
  EXPECT_THAT(CTest({}), ExitsWith(8, "1 tests failed", "Add/8 was listed, but the batch has no"));
  Wrapper(R"("$cases" "$@"; exit 3)");
  EXPECT_THAT(CTest({}), ExitsWith(8, "2 tests failed", "exited with code 3"));
  Wrapper("exit 4");
  EXPECT_THAT(CTest({}), ExitsWith(8, "2 tests failed", "exited with code 4"));
  Wrapper(R"("$cases" '--benchmark_filter=^Add|BadBody')");
  EXPECT_THAT(CTest({}), ExitsWith(8, "2 tests failed", "BadBody, which has no test", "oops"));
}

TEST_F(BatchedTests, UpdateAndHoldABaseline) {
  ASSERT_THAT(ConfigureBatch("^Add|Tuned", WithBaseline()), ExitsWith(0));
  const std::string update = "KERNELGATE_UPDATE_BASELINE=1";
  const std::string slower = "FAKE_TUNED_US=103";
  EXPECT_THAT(CTest({}), ExitsWith(8, "3 tests failed"));
  EXPECT_THAT(CTest({}, {update, "FAKE_TUNED_TALLY=" + folder / "tally"}),
              ExitsWith(8, "1 tests failed", "Tuned: Too noisy"));
  ASSERT_THAT(CTest({"-j4"}, {update}), ExitsWith(0));
  // Neither of these may store the row of a test that does not run.
  ASSERT_THAT(CTest({"-R", "Add/4"}, {update, slower}), ExitsWith(0));
  ASSERT_THAT(CTest({"-I", "1,2"}, {update, slower}), ExitsWith(0));
  EXPECT_THAT(CTest({}, {slower}), ExitsWith(8, "1 tests failed", "cases.Tuned (Failed)"));
  EXPECT_THAT(CTest({}, {slower, "KERNELGATE_ACCEPT=Tuned"}), ExitsWith(0));
  EXPECT_THAT(CTest({}, {slower, "KERNELGATE_TOLERANCE=5%"}), ExitsWith(0));
  EXPECT_THAT(CTest({}, {"FAKE_TUNED_US=0"}),
              ExitsWith(8, "1 tests failed", "cases.Add/4 (Failed)", "Tuned: It is in the base"));
  EXPECT_THAT(CTest({"-E", "Add/4"}, {"FAKE_TUNED_US=0"}), ExitsWith(0, "out of 2"));
}

TEST_F(BatchedTests, FailWhatIsUnsureOnlyWhenStrict) {
  ASSERT_THAT(ConfigureBatch("Doubtful", ""), ExitsWith(0));
  EXPECT_THAT(CTest({"-V"}), ExitsWith(0, "unsure"));
  EXPECT_THAT(CTest({}, {"KERNELGATE_STRICT=1"}), ExitsWith(8, "cases.Doubtful (Failed)"));
}

TEST_F(BatchedTests, WriteEachResultOnceOverAllShards) {
  ASSERT_THAT(ConfigureBatch("^Add|Last", "LIMIT \"gpu_time < 7us\""), ExitsWith(0));
  EXPECT_THAT(CTest({"-I", "1,,2", "-E", "Add/8"}, {IntoResults()}), ExitsWith(0));
  EXPECT_THAT(CheckFolder(), ExitsWith(0));
  fs::remove_all(folder / "results");
  EXPECT_THAT(CTest({"-I", "1,,2"}, {IntoResults()}), ExitsWith(8, "1 tests failed out of 2"));
  EXPECT_THAT(CTest({"-I", "2,,2", "--repeat", "until-fail:2"}, {IntoResults()}), ExitsWith(0));
  EXPECT_EQ(std::distance(fs::directory_iterator(folder / "results"), {}), 3);
  EXPECT_THAT(CheckFolder(), ExitsWith(1, "Rows: 2 pass, 1 fail."));
}

TEST_F(BatchedTests, MeasureAnewForEachRepeatAndRerun) {
  const std::string fails_once =
      Wrapper(R"(mkdir "$0.ran" && export FAKE_TUNED_US=200; exec "$cases" "$@")");
  ASSERT_THAT(ConfigureBatch("Last|Tuned", "LIMIT \"gpu_time < 150us\"", fails_once), ExitsWith(0));
  EXPECT_THAT(CTest({"--repeat", "until-fail:2"}), ExitsWith(8, "cases.Tuned (Failed)"));
  EXPECT_THAT(CTest({"--rerun-failed"}), ExitsWith(0, "cases.Tuned", "out of 1"));
  fs::remove(fails_once + ".ran");
  EXPECT_THAT(CTest({"-R", "Tuned", "--repeat", "until-pass:2"}), ExitsWith(0, "200 us", "Passed"));
}

TEST_F(BatchedTests, HandEachMetricToCDashOnce) {
  ASSERT_THAT(ConfigureBatch("^Add"), ExitsWith(0));
  EXPECT_THAT(CTest({"-V"}).out, Not(HasSubstr("CTestMeasurement")));
  folder.Write("build/DartConfiguration.tcl", "BuildDirectory: " + folder / "build\n");
  ASSERT_THAT(CTest({"-T", "Test"}), ExitsWith(0));
  const std::string tag = ReadFile(folder / "build/Testing/TAG");
  const std::string xml =
      ReadFile(folder / "build/Testing/" + tag.substr(0, tag.find('\n')) + "/Test.xml");
  const std::size_t measurement = xml.find(R"(name="Add/8 gpu_time">)");
  ASSERT_NE(measurement, std::string::npos);
  EXPECT_GT(measurement, xml.find("<Name>cases.Add/8</Name>"));
}

TEST_F(BatchedTests, GateAnAttachedSuite) {
  ASSERT_THAT(
      ConfigureBatch("^(Synced|Events|BadFault|Last)", "LIMIT \"kernel_count > 0\"", FAKE_SUITE),
      ExitsWith(0));
  EXPECT_THAT(CTest({}), ExitsWith(8, "1 tests failed out of 6", "cases.BadFault (Failed)"));
}

TEST_F(BatchedTests, RefuseByNameWhatCannotWork) {
  EXPECT_THAT(Configure("BATCH PROPERTIES WILL_FAIL TRUE"), ExitsWith(1, "WILL_FAIL"));
  EXPECT_THAT(Configure("BATCH PROPERTIES FAIL_REGULAR_EXPRESSION x"),
              ExitsWith(1, "FAIL_REGULAR_EXPRESSION"));
  EXPECT_THAT(Configure("BATCH ARGS --gpu_out=r/"), ExitsWith(1, "KERNELGATE_OUT"));
  EXPECT_THAT(Configure("BATCH ARGS --gpu_strict"), ExitsWith(1, "KERNELGATE_STRICT"));
  call = "kernelgate_discover_tests(cases ";
  EXPECT_THAT(Configure("LIMIT \"kernel_count > 0\" BATCH"), ExitsWith(1, "BATCH is only for"));
}

}  // namespace
}  // namespace kernelgate::internal
