#include <map>

#include "formats/result_reader.hpp"
#include "tests/support/on_device.hpp"

namespace kernelgate::internal {
namespace {

using UnchangedCode = OnDevice;

TEST_F(UnchangedCode, AttachedLoopsReadLikeTheSameWorkUnderMeasure) {
  const TempFolder folder;
  ASSERT_THAT(RunProgram({DEVICE_LOOPS, "--gpu_out=" + folder / "r.json"}), ExitsWith(0));
  std::map<char, Values> twins;
  const Report report = ReadResults({folder / "r.json"});
  ASSERT_EQ(report.judged.size(), 23);
  for (const Judged& row : report.judged) {
    SCOPED_TRACE(row->name);
    if (StartsWith(row->name, "Graph") || StartsWith(row->name, "Lazy")) {
      EXPECT_EQ(row->values.at("kernel_count"), 2);
      EXPECT_EQ(row->values.at("memcpy_count"), StartsWith(row->name, "Graph") ? 1 : 0.5);
      continue;
    }
    const Values& twin =
        twins.try_emplace(row->name.at(row->name.find('/') + 1), row->values).first->second;
    for (const char* count : {"kernel_count", "memcpy_count", "memset_count", "alloc_count"})
      EXPECT_EQ(row->values.at(count), twin.at(count)) << count;
    EXPECT_EQ(row->values.at("sync_count"), StartsWith(row->name, "Synced") ? 1 : 0);
    EXPECT_THAT(row->least, IsEmpty());
    EXPECT_NEAR(row->values.at("gpu_time"), twin.at("gpu_time"),
                std::max(0.3e-6, 0.02 * twin.at("gpu_time")));
  }
}

Values RowOf(const std::string& name) {
  const TempFolder folder;
  EXPECT_THAT(
      RunProgram({DEVICE_TIMERS, "--benchmark_filter=" + name, "--gpu_out=" + folder / "r.json"}),
      ExitsWith(0));
  const Report report = ReadResults({folder / "r.json"});
  EXPECT_THAT(report.judged.at(0)->least, IsEmpty());
  return report.judged.at(0)->values;
}

TEST_F(UnchangedCode, AllOfALoopCountsThatReadsSeveralPairsOfEvents) {
  const Values row = RowOf("Slowest");
  EXPECT_EQ(row.at("kernel_count"), 2);
  EXPECT_EQ(row.at("memcpy_count"), 1);
  EXPECT_NEAR(row.at("gpu_time"), 403e-6, 8e-6);
}

TEST_F(UnchangedCode, IterationsThatReportNoTimeCount) {
  const Values row = RowOf("Skipping");
  EXPECT_EQ(row.at("kernel_count"), 1);
  EXPECT_NEAR(row.at("gpu_time"), 400e-6, 8e-6);
}

#if CUDART_VERSION >= 12080
TEST_F(UnchangedCode, AConditionalGraphCountsBetweenEvents) {
  const Values row = RowOf("WhileGraph");
  EXPECT_EQ(row.at("kernel_count"), 10);
  EXPECT_EQ(row.at("memcpy_count"), 0);
}
#endif

#if CUDART_VERSION >= 13000
TEST_F(UnchangedCode, ABatchedCopyCountsBetweenEvents) {
  const Values row = RowOf("BatchedCopy");
  EXPECT_EQ(row.at("memcpy_count"), 1);
  EXPECT_EQ(row.at("h2d_bytes"), 4000);
}
#endif

TEST_F(UnchangedCode, ARangeIsGatedApartFromItsSetUpAndWarmUp) {
  const auto run = [](const char* step) {
    return RunProgram({KERNELGATE_CLI, "run", "--ranges", "forward", "--limit", "sync_count == 0",
                       "--limit", "kernel_count == 2", "--", DEVICE_PROGRAM, step});
  };
  EXPECT_THAT(run("steps"), ExitsWith(0, "forward:", "9 calls"));
  EXPECT_THAT(run("steps-that-wait"), ExitsWith(1, "sync_count 1", "cudaStreamSynchronize"));
}

TEST_F(UnchangedCode, AProgramThatEndsByExitHasACompleteProfile) {
  EXPECT_THAT(RunProgram({KERNELGATE_CLI, "run", "--limit", "kernel_count == 1", "--",
                          DEVICE_PROGRAM, "spin", "_exit"}),
              ExitsWith(0, "1 limit checked"));
}

}  // namespace
}  // namespace kernelgate::internal
