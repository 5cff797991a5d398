#include "bench/recording/recording.hpp"

#include "base/files.hpp"
#include "tests/support/matchers.hpp"

namespace kernelgate::internal {
namespace {

constexpr const char* kRecording = SOURCE_DIR "/bench/recording/h100.json";

Recorded Find(const std::string& name) {
  for (Recorded& recorded : LoadRecording(kRecording)) {
    if (recorded.name == name) return recorded;
  }
  throw Error("not recorded: " + name);
}

Values MetricsOf(const std::string& name) { return Replay(Find(name)).seen.values; }

TEST(Recording, GivesTheSpinKernelItsLength) {
  EXPECT_NEAR(MetricsOf("Spin/us:10")["gpu_time"], 10.6e-6, 0.6e-6);
}

TEST(Recording, GivesThePipelineItsCountsAndItsOverlap) {
  Values metrics = MetricsOf("Pipeline");
  EXPECT_THAT(metrics, testing::IsSupersetOf(Values{{"kernel_count", 4},
                                                    {"memcpy_count", 8},
                                                    {"memcpy_bytes", 32 << 20},
                                                    {"memset_count", 1},
                                                    {"memset_bytes", 16 << 20}}));
  EXPECT_LT(metrics["gpu_time"], 0.9 * metrics["memcpy_time"]);
}

TEST(Recording, ShowsTheTracersBias) {
  EXPECT_GT(MetricsOf("Tiny")["trace_bias_pct"], 30);
  EXPECT_LT(MetricsOf("Fma")["trace_bias_pct"], 0.5);
}

TEST(Recording, IsInvalidOnceARecordLosesItsTimes) {
  Recorded recorded = Find("Graph");
  DeviceRecord& activity = recorded.batches.at(0).records.activities.at(3);
  activity.start = activity.end = {};
  EXPECT_THAT(Replay(recorded).seen.failure.value().message, Says("has no timestamps"));
}

TEST(Recording, IsGatedAndLabelled) {
  EXPECT_THAT(RunProgram({REPLAY, kRecording, "--gpu_limits=" SOURCE_DIR "/bench/limits.yaml"}),
              ExitsWith(0, "RECORDING", "H100", "Time(%)", "kernelgate: pass"));
  EXPECT_THAT(RunProgram({REPLAY, kRecording, "--gpu_limit=kernel_count <= 2"}),
              ExitsWith(1, "FAIL    Pipeline: kernel_count 4, limit <= 2 (+100%)", "1 fail"));
}

}  // namespace
}  // namespace kernelgate::internal
