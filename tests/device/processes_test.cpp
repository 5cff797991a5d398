#include <map>
#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "tests/support/on_device.hpp"

namespace kernelgate::internal {
namespace {

using nlohmann::json;

class RealProcess : public OnDevice {
 protected:
  Exited Cases(const std::string& filter, std::vector<std::string> flags = {},
               const std::vector<std::string>& variables = {}) {
    flags.insert(flags.begin(), DEVICE_CASES);
    flags.insert(flags.end(), {"--benchmark_filter=" + filter, "--gpu_out=" + folder / "r.json"});
    return RunProgram(flags, variables);
  }

  json Stored() const { return json::parse(ReadFile(folder / "r.json")); }

  static void ExpectClashUnder(std::vector<std::string> tool) {
    if (!std::filesystem::exists(tool[0])) GTEST_SKIP() << tool[0];
    tool.insert(tool.end(), {DEVICE_CASES, "--benchmark_filter=First"});
    EXPECT_THAT(RunProgram(tool), ExitsWith(2, "Another tool holds CUPTI", "--gpu_trace=off"));
    tool.emplace_back("--gpu_trace=off");
    EXPECT_THAT(RunProgram(tool), ExitsWith(77, "The body ran once"));
  }

  TempFolder folder;
};

TEST_F(RealProcess, ReusesAGraphAndSurvivesDeviceReset) {
  EXPECT_THAT(Cases("First|SharedGraph|AfterReset|Last", {"--gpu_limit=gpu_time > 1us"}),
              ExitsWith(0, "Rows: 7 pass."));
}

TEST_F(RealProcess, WritesCountersWithCpuRowsAndRepetitions) {
  const Exited run = Cases("Cpu|First", {"--benchmark_repetitions=2", "--benchmark_format=csv",
                                         "--benchmark_out=" + folder / "theirs.json"});
  ASSERT_THAT(run,
              ExitsWith(0, "\"kernel_count\"", "\"Cpu/iterations:100_mean\"", "\"First_mean\""));
  const json rows = json::parse(ReadFile(folder / "theirs.json"))["benchmarks"];
  ASSERT_EQ(rows.size(), 12);
  EXPECT_EQ(rows[8]["name"], "First_mean");
  EXPECT_EQ(rows[8]["kernel_count"], 1);
  EXPECT_NEAR(rows[8]["real_time"], 10600, 600);
}

TEST_F(RealProcess, NamesAFaultAndKeepsEarlierRows) {
  EXPECT_THAT(Cases("First|Fault|Last"),
              ExitsWith(2, "Fault: A kernel faulted with CUDA_ERROR_ILLEGAL_ADDRESS",
                        "in flight: samples::empty, test_kernels::wild_write", "Last: Not run"));
  EXPECT_EQ(Stored()["benchmarks"][0]["name"], "First");
  EXPECT_EQ(Stored()["kernelgate"]["untimed_rows"].size(), 2);
}

TEST_F(RealProcess, NamesAnotherCuptiClient) {
  EXPECT_THAT(Cases("First", {"subscribe"}), ExitsWith(2, "Another tool holds CUPTI"));
  EXPECT_THAT(Cases("First", {"subscribe", "--gpu_trace=off"}), ExitsWith(77, "ran once"));
  EXPECT_THAT(Cases("TakeTheRecords"), ExitsWith(2, "another CUPTI client", "--gpu_trace=off"));
}

TEST_F(RealProcess, NamesNsightCompute) {
  ExpectClashUnder({NSIGHT_COMPUTE, "--clock-control", "none", "--metrics", "launch__grid_size"});
}

TEST_F(RealProcess, NamesComputeSanitizer) { ExpectClashUnder({COMPUTE_SANITIZER}); }

TEST_F(RealProcess, KeepsOnlyCountsBesideABusyProcess) {
  const Child other({DEVICE_CASES, "busy"});
  ASSERT_TRUE(other.WaitForOutput("occupied"));
  EXPECT_THAT(Cases("First", {"--gpu_allow_idle_processes"}),
              ExitsWith(2, "Another process", "is using the GPU"));
  const json row = Stored()["kernelgate"]["untimed_rows"][0];
  EXPECT_EQ(row["kernel_count"], 1);
  EXPECT_EQ(row["kernelgate"]["limits"][0]["verdict"], "pass");
  EXPECT_FALSE(row.contains("gpu_time"));
}

TEST_F(RealProcess, TrustsTimesBesideAnIdleProcessOnlyWhenTold) {
  const Child other({DEVICE_CASES, "idle"});
  ASSERT_TRUE(other.WaitForOutput("occupied"));
  EXPECT_THAT(Cases("First"), ExitsWith(2, "Another process", "holds the GPU"));
  EXPECT_THAT(Cases("First", {"--gpu_allow_idle_processes"}), ExitsWith(0));
}

TEST_F(RealProcess, ChoosesADeviceOrSaysWhyNot) {
  EXPECT_THAT(Cases("First", {"--gpu_device=0"}), ExitsWith(0));
  EXPECT_THAT(Cases("First", {"--gpu_device=99"}), ExitsWith(2, "There is no GPU 99"));
  EXPECT_THAT(Cases("First", {}, {"CUDA_VISIBLE_DEVICES="}), ExitsWith(77, "CUDA_VISIBLE_DEVICES"));
  EXPECT_THAT(Cases("First", {}, {"KERNELGATE_CUPTI=/no/libcupti.so"}),
              ExitsWith(2, "CUPTI could not be loaded", "/no/libcupti.so"));
}

TEST_F(RealProcess, FailsOnlyTheSampleWhoseLimitIsTooTight) {
  const std::string limits =
      folder.Write("l.yaml", "rules: [{match: 'Spin/us:10', limits: [gpu_time <= 9us]}]");
  const std::string body = folder.Write(
      "body.cmake", "kernelgate_discover_benchmarks(cases LIMITS \"" + limits + "\" REQUIRED)");
  ASSERT_THAT(RunProgram({CMAKE, "-S", std::string(SOURCE_DIR) + "/tests/ctest/project", "-B",
                          folder / "build", "-GNinja", std::string("-DPROGRAM=") + SAMPLES,
                          std::string("-DCLI=") + KERNELGATE_CLI, "-DBODY=" + body}),
              ExitsWith(0));
  EXPECT_THAT(
      RunProgram(
          {CTEST, "--test-dir", folder / "build", "-R", "Spin", "-j4", "--output-on-failure"}),
      ExitsWith(8, "1 tests failed out of 3", "cases.Spin/us:10 (Failed)", "limit <= 9 us (+"));
}

TEST_F(RealProcess, TracesARelinkedSuiteWhole) {
  const std::string limits =
      folder.Write("l.yaml", "rules: [{match: Suite.Copies, limits: [pageable_count == 0]}]");
  EXPECT_THAT(RunProgram({DEVICE_SUITE}), ExitsWith(0, "PASSED  ] 7 tests"));
  const Exited run =
      RunProgram({DEVICE_SUITE, "--gpu_limits=" + limits, "--gpu_out=" + folder / "r.json",
                  "--gtest_output=xml:" + folder / "r.xml", "--gtest_repeat=2"});
  EXPECT_THAT(run, ExitsWith(1, "PASSED  ] 6 tests", "FAILED  ] Suite.Copies",
                             "[memcpy D2H, pageable] 4 KiB", "by cudaMemcpy"));
  EXPECT_THAT(ReadFile(folder / "r.xml"), Says(R"(name="d2h_bytes" value="4096")"));
  const json stored = Stored();
  std::map<std::string, json> kernels;
  for (const json& rows : {stored["benchmarks"], stored["kernelgate"]["untimed_rows"]}) {
    for (const json& row : rows) kernels[row["name"]].push_back(row.value("kernel_count", -1.0));
  }
  const std::map<std::string, json> expected = {{"SuiteDeathTest.UsesCudaInTheChild", {1, 1}},
                                                {"Suite.OnlyTheCpu", {0, 0}},
                                                {"Suite.Copies", {0, 0}},
                                                {"Suite.Measures", {3, 3}},
                                                {"Suite.Measures/measure", {1, 1}},
                                                {"Suite.Measures/trace", {1, 1}},
                                                {"Suite.ResetsTheDevice", {2, 2}},
                                                {"Suite.LeavesWorkRunning", {1, 1}},
                                                {"Suite.TestsAnErrorPath", {-1, -1}}};
  EXPECT_EQ(kernels, expected) << run;
}

using ShortOfMemory = OnDevice;

TEST_F(ShortOfMemory, CountsWithoutAFlushOrNamesTheLack) {
  EXPECT_THAT(RunProgram({DEVICE_CASES, "short", "41"}), ExitsWith(0, "counts still stand"));
  EXPECT_THAT(RunProgram({DEVICE_CASES, "short", "8"}).all(),
              AllOf(Says("GPU memory is free"), Not(Says("driver"))));
}

}  // namespace
}  // namespace kernelgate::internal
