// Every later release must read the files in tests/io. Never change them; add a folder instead.

#include "base/files.hpp"
#include "base/text.hpp"
#include "formats/json_text.hpp"
#include "formats/result_file.hpp"
#include "formats/result_reader.hpp"
#include "result/metrics.hpp"
#include "tests/support/matchers.hpp"

namespace kernelgate::internal {
namespace {

const std::string kFormat1 = SOURCE_DIR "/tests/io/format1/";
const std::string kRelease02 = SOURCE_DIR "/tests/io/release-0.2/";

TEST(StoredFiles, OpenWhole) {
  int opened = 0;
  for (const auto& file : std::filesystem::recursive_directory_iterator(SOURCE_DIR "/tests/io")) {
    if (file.path().extension() != ".json") continue;
    ++opened;
    const std::string text = ReadFile(file.path());
    const Parsed again = ParseJson(ResultJson(ParseResult(text))).flatten();
    const Parsed stored = ParseJson(text).flatten();
    for (const auto& [key, value] : stored.items()) {
      // The last two were estimates of what another release would have read.
      if (StartsWith(key, "/context") || key == "/kernelgate/format_version" ||
          Has(key, "/kernelgate/corrected") || Has(key, "/kernelgate/share_by_method_1"))
        continue;
      // These are migrated, which the next test checks.
      if (Has(key, "/bias") || Has(key, "/kernelgate/notes") || Has(key, "/kernelgate/warnings/"))
        continue;
      EXPECT_EQ(again.value(key, Parsed("missing")), value) << file << key;
    }
  }
  EXPECT_EQ(opened, 11);
}

TEST(StoredFiles, HaveTheirBiasAsIntervalsAndTheirWarningsAsNotes) {
  int intervals = 0;
  int notes = 0;
  for (const char* name : {"benchmarks.json", "tests.json", "attached.json", "ranges.json"}) {
    const std::string text = ReadFile(kRelease02 + name);
    const Report again = ParseResult(ResultJson(ParseResult(text)));
    const Parsed rows = ParseJson(text).at("benchmarks");
    for (const Parsed& row : rows) {
      const Parsed& ours = row.at("kernelgate");
      const auto same =
          std::find_if(again.judged.begin(), again.judged.end(),
                       [&](const Judged& one) { return one->name == row.at("name"); });
      ASSERT_NE(same, again.judged.end());
      const ObservationData& seen = *same->observation;
      for (const char* key : {"notes", "warnings"}) {
        for (const std::string said : ours.value(key, Parsed::array())) {
          EXPECT_THAT(seen.Texts(Message::Severity::kNote), Contains(said));
          ++notes;
        }
      }
      if (!ours.contains("bias")) continue;
      ++intervals;
      for (const auto& [metric, key] :
           {std::pair("gpu_time", "gpu_time"), std::pair("host_time", "elapsed")}) {
        const Estimate time = Metric(metric).EstimateIn(seen);
        EXPECT_NEAR(time.value - time.low, ours["bias"].value(key, 0.0), 1e-12) << seen.name;
      }
      const Estimate kernels = Metric("kernel_time").EstimateIn(seen);
      EXPECT_NEAR(kernels.low, kernels.value * (1 - ours["bias"].value("kernel_share", 0.0)),
                  1e-12);
    }
  }
  EXPECT_GT(intervals, 10);
  EXPECT_GT(notes, 0);
}

TEST(Release02, KeepsItsVerdicts) {
  const auto check = [](const char* name) {
    return RunProgram({KERNELGATE_CLI, "check", kRelease02 + name});
  };
  EXPECT_THAT(check("benchmarks.json"), ExitsWith(2, "5 pass, 1 fail, 1 invalid", "Add/8"));
  EXPECT_THAT(check("tests.json"), ExitsWith(1, "8 pass, 1 skipped, 1 fail"));
  EXPECT_THAT(check("attached.json"), ExitsWith(0, "4 pass"));
  EXPECT_THAT(check("program.json"), ExitsWith(0, "1 pass"));
  EXPECT_THAT(check("ranges.json"), ExitsWith(0, "2 pass"));
}

TEST(Release02, HasABaselineThatStillGates) {
  const auto run = [](std::vector<std::string> command) {
    command.insert(command.begin(), {FAKE_COMMAND, "run", "--baseline", kRelease02 + "baseline",
                                     "--limits", kRelease02 + "limits.yaml", "--"});
    return RunProgram(command);
  };
  EXPECT_THAT(run({FAKE_CASES, "--benchmark_filter=Add/4|Tuned"}), ExitsWith(0, "2 same"));
  const TempFolder folder;
  EXPECT_THAT(run({"sh", folder.Write("job.sh", FAKE_PROGRAM " start launch launch")}),
              ExitsWith(1, "kernel_count 2, was 1"));
}

TEST(Format1, KeepsItsVerdicts) {
  EXPECT_THAT(RunProgram({KERNELGATE_CLI, "check", kFormat1 + "fault.json"}),
              ExitsWith(2, "Fault: A kernel faulted", "Rows: 2 pass, 1 invalid."));
  EXPECT_THAT(RunProgram({KERNELGATE_CLI, "compare", kFormat1 + "baseline",
                          kFormat1 + "result.json", "--limits", kFormat1 + "limits.yaml"}),
              ExitsWith(1, "Compared: 3 same. Rows: 3 fail.", "Graph: memset_count 1, limit == 0",
                        "store_efficiency_pct 12.5%, limit >= 90%"));
}

}  // namespace
}  // namespace kernelgate::internal
