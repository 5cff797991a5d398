#include "formats/console.hpp"

#include <nlohmann/json.hpp>
#include <sstream>

#include "formats/console_row.hpp"
#include "formats/result_file.hpp"
#include "tests/support/fake_meter.hpp"

namespace kernelgate::internal {
namespace {

class Reports : public FakeMeter {
 protected:
  void SetUp() override {
    const auto body = [&] {
      gpu.Copy(Direction::kHostToDevice, 4096, 10us);
      gpu.Launch("_Z3addPKfi", 10us);
      gpu.Launch("_Z3addPKfi", 20us);
    };
    const Options options = Options().Samples(4).Limit("gpu_time <= 32us");
    report.judged = {
        JudgeMeasurement(Take(body, options),
                         CaseWithCounters("Add/4", {{"bytes_per_second", 7.6e11}, {"name", 1}}),
                         {}),
        JudgeMeasurement(NotMeasured(Invalid("No work.")), {"Idle \"\xFF\""}, {})};
  }

  Report report;
};

TEST_F(Reports, ShowARowWithItsBreakdown) {
  std::ostringstream out;
  PrintRow(report.judged[0], out);
  EXPECT_EQ(out.str(),
            "Add/4: 40 us (host 49 us), 760 GB/s (76% of peak), noise 0.0%, 4 samples, cold\n"
            "  Time(%)     Time   Calls      Avg      Min      Max  Name\n"
            "    75.0%    30 us       2    15 us    10 us    20 us  add\n"
            "    25.0%    10 us       1    10 us    10 us    10 us  [memcpy H2D] 4 KiB\n");
}

TEST_F(Reports, EndWithTheProblemsAndTheVerdict) {
  std::ostringstream out;
  PrintSummary(report, out);
  EXPECT_EQ(out.str(),
            "\nFAIL    Add/4: gpu_time 40 us, limit <= 32 us (+25%)\n"
            "INVALID Idle \"\xFF\": No work.\n"
            "kernelgate: invalid. Rows: 1 fail, 1 invalid. 1 limit checked on Fake H100.\n");
}

TEST_F(Reports, AreStoredAsStrictJsonWithUntimedRowsApart) {
  const nlohmann::json file = nlohmann::json::parse(ResultJson(report));
  ASSERT_EQ(file["benchmarks"].size(), 1);
  const nlohmann::json& row = file["benchmarks"][0];
  EXPECT_EQ(row["name"], "Add/4");
  EXPECT_EQ(row["run_type"], "iteration");
  EXPECT_EQ(row["time_unit"], "ns");
  EXPECT_NEAR(row["real_time"], 40000, kExact);
  EXPECT_NEAR(row["cpu_time"], 49000, kExact);
  EXPECT_EQ(row["h2d_bytes"], 4096);
  EXPECT_EQ(row["kernelgate"]["gpu"]["name"], "Fake H100");
  EXPECT_EQ(row["kernelgate"]["breakdown"][0]["name"], "add(float const*, int)");
  EXPECT_EQ(row["kernelgate"]["samples_ns"].size(), 4);
  EXPECT_EQ(row["kernelgate"]["limits"][0]["verdict"], "fail");

  const nlohmann::json& ours = file["kernelgate"];
  EXPECT_EQ(ours["format_version"], 1);
  EXPECT_EQ(ours["verdict"], "invalid");
  EXPECT_EQ(ours["untimed_rows"][0]["name"], "Idle \"\uFFFD\"");
  EXPECT_EQ(ours["untimed_rows"][0]["kernelgate"]["reason"], "No work.");
  EXPECT_FALSE(ours["untimed_rows"][0].contains("real_time"));
}

}  // namespace
}  // namespace kernelgate::internal
