#include <cuda_runtime_api.h>

#include "base/files.hpp"
#include "tests/support/on_device.hpp"

namespace kernelgate::internal {
namespace {

using Words = std::vector<std::string>;

class RealCommand : public OnDevice {
 protected:
  static Exited Run(const Words& program, const Words& limits = {}, Words flags = {},
                    const Words& variables = {}) {
    flags.insert(flags.begin(), {KERNELGATE_CLI, "run"});
    for (const std::string& limit : limits) flags.push_back("--limit=" + limit);
    flags.emplace_back("--");
    flags.insert(flags.end(), program.begin(), program.end());
    return RunProgram(flags, variables);
  }

  static Exited Steps(Words steps, const Words& limits = {}, const Words& flags = {}) {
    steps.insert(steps.begin(), DEVICE_PROGRAM);
    return Run(steps, limits, flags);
  }
};

TEST_F(RealCommand, ListsOneTinyKernelOnTheDeviceThatIsVisible) {
  cudaDeviceProp properties{};
  ASSERT_EQ(cudaGetDeviceProperties(&properties, 0), cudaSuccess);
  EXPECT_THAT(Run({DEVICE_PROGRAM, "empty"}, {"kernel_count == 1"}, {"--runs=2"},
                  {"CUDA_VISIBLE_DEVICES=0"}),
              ExitsWith(0, "samples::empty", "2 runs", properties.name));
  EXPECT_THAT(Run({DEVICE_PROGRAM, "empty"}, {}, {}, {"CUDA_VISIBLE_DEVICES="}),
              ExitsWith(77, "no GPU"));
}

TEST_F(RealCommand, ListsKernelsStreamsCopiesAndRanges) {
  EXPECT_THAT(
      Steps({"thread", "pipeline", "anonymous", "pause", "range", "spin"},
            {"kernel_count == 7", "h2d_count == 4", "d2h_bytes == 16000", "memset_count == 3",
             "alloc_count == 2", "range_time[step] < 20us", "kernel_local_bytes == 0"}),
      ExitsWith(0, "samples::saxpy", "test_kernels::hidden", "[memcpy D2H]"));
}

TEST_F(RealCommand, IsCompleteWithoutASynchroniseAndAcrossAReset) {
  EXPECT_THAT(Steps({"long"}, {"kernel_count == 1", "sync_count == 0"}), ExitsWith(0, "50 ms"));
  EXPECT_THAT(Steps({"long", "reset", "spin", "reset"}, {"kernel_count == 2"}),
              ExitsWith(0, "50 ms"));
}

TEST_F(RealCommand, NamesAFaultHoweverTheProgramEnds) {
  for (const Words& steps :
       {Words{"fault"}, {"fault", "sync", "reset"}, {"fault", "sync", "pause", "abort"}}) {
    EXPECT_THAT(Steps(steps),
                ExitsWith(2, "CUDA_ERROR_ILLEGAL_ADDRESS", "in flight: test_kernels::wild_write"));
  }
  EXPECT_THAT(Steps({"spin", "wide"}), ExitsWith(2, "too_wide failed"));
}

TEST_F(RealCommand, KeepsThePartialProfile) {
  EXPECT_THAT(Steps({"spin", "fail"}), ExitsWith(2, "code 3", "samples::spin"));
  EXPECT_THAT(Steps({"spin", "sync", "hang"}, {}, {"--timeout=3s"}),
              ExitsWith(2, "the profile so far", "samples::spin"));
}

TEST_F(RealCommand, TellsNoCudaFromNoWork) {
  EXPECT_THAT(Steps({}), ExitsWith(2, "never started CUDA"));
  EXPECT_THAT(Steps({"start"}), ExitsWith(2, "ran no kernel"));
}

TEST_F(RealCommand, CountsAScriptsChildrenAndAForkOnce) {
  EXPECT_THAT(Run({"sh", "-c", R"("$0" spin sync fork spin; "$0" empty)", DEVICE_PROGRAM},
                  {"kernel_count == 3"}),
              ExitsWith(0));
}

TEST_F(RealCommand, NamesAProgramsOwnUseOfCupti) {
  EXPECT_THAT(Steps({"subscribe", "spin"}), ExitsWith(2, "Another tool holds CUPTI"));
  EXPECT_THAT(Steps({"spin", "subscribe"}), ExitsWith(2, "code 4", "only one client"));
  EXPECT_THAT(Steps({"spin", "pause", "profile", "spin"}), ExitsWith(2, "another CUPTI client"));
}

TEST_F(RealCommand, GoesOnAfterABenchmarkFaults) {
  EXPECT_THAT(Run({DEVICE_CASES, "--benchmark_filter=First|Fault|Last"}, {"gpu_time < 12us"}),
              ExitsWith(2, "Fault: A kernel faulted", "Rows: 2 pass, 1 invalid"));
}

TEST_F(RealCommand, GivesEachTestOfABatchItsOwnVerdict) {
  const TempFolder folder;
  const std::string body = folder.Write("body.cmake", R"cmake(
      kernelgate_discover_benchmarks(cases BATCH LIMIT "gpu_time < 12us"
                                     ARGS "--benchmark_filter=First|Fault|Last"))cmake");
  ASSERT_THAT(RunProgram({CMAKE, "-S", std::string(SOURCE_DIR) + "/tests/ctest/project", "-B",
                          folder / "build", "-G", "Unix Makefiles", "-DCMAKE_MAKE_PROGRAM=true",
                          std::string("-DPROGRAM=") + DEVICE_CASES,
                          std::string("-DCLI=") + KERNELGATE_CLI, "-DBODY=" + body}),
              ExitsWith(0));
  EXPECT_THAT(RunProgram({CTEST, "--test-dir", folder / "build", "--output-on-failure", "-j4"}),
              ExitsWith(8, "1 tests failed out of 4", "Fault: A kernel faulted"));
}

TEST_F(RealCommand, DoctorFindsNothingWrong) {
  EXPECT_THAT(RunProgram({KERNELGATE_CLI, "doctor"}), ExitsWith(0, "ok   test kernel"));
}

TEST_F(RealCommand, WritesATimelineWithStreamsCopiesAndRanges) {
  const TempFolder folder;
  ASSERT_THAT(Steps({"range", "pipeline"}, {}, {"--timeline=" + folder / "t.json"}), ExitsWith(0));
  EXPECT_THAT(ReadFile(folder / "t.json"),
              Says("samples::saxpy", R"("bytes":4000)", "\"step\"", "stream "));
}

}  // namespace
}  // namespace kernelgate::internal
