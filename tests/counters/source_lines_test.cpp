#include <sstream>

#include "counters/advice.hpp"
#include "formats/console_row.hpp"
#include "formats/reports.hpp"
#include "gate/line_changes.hpp"
#include "tests/support/fake_meter.hpp"

namespace kernelgate::internal {
namespace {

CodeCost CostOf(double samples, double instructions) { return {samples, instructions}; }

// A kernel whose second line has bank conflicts, for which its third waits.
class SourceLines : public FakeMeter {
 protected:
  void SetUp() override {
    gpu.SetPeaks();
    gpu.PlantConflicts("kernel");
  }

  void Plant(const std::string& name, bool is_sampled = true) {
    const std::string source = "i = id;\r\n  x = tile[i][0];\r\n  out[i] = x; // <b>\r\n";
    const std::string path = folder.Write(name, source);
    KernelProfile& profile = gpu.profiles["kernel"] = {};
    std::array costs = {CostOf(2, 60), CostOf(28, 20), CostOf(70, 20)};
    costs[1].wavefronts = 640;
    costs[1].ideal_wavefronts = 20;
    for (std::uint32_t i = 0; i < costs.size(); ++i) {
      if (!is_sampled) costs[i].samples = 0;
      profile.total += profile.lines[{path, source.size(), i + 1}] = costs[i];
    }
  }

  Judged Explained() {
    return Under(Take(Kernel(50us, {0, 1, false, {32}, 0, 0, 132 * 32}), Options().Explain()),
                 "samples > 0");
  }

  static std::string Shown(const Judged& judged) {
    std::ostringstream out;
    PrintRow(judged, out);
    return Exited{0, out.str(), ""}.all();
  }

  TempFolder folder;
};

TEST_F(SourceLines, NameTheLineOfAFindingBeforeTheOneThatWaitsForIt) {
  Plant("tile.cu");
  const Judged judged = Explained();
  EXPECT_THAT(
      ExplanationLines(judged->gpu.value()),
      ElementsAre(Says("bound by memory"), Says("1. bank conflicts", "at tile.cu:2. Pad"),
                  Says("2. repeated loads"), "  tile.cu:2  28% of its time:  x = tile[i][0];",
                  "  tile.cu:3  70% of its time:  out[i] = x; // <b>"));
  EXPECT_THAT(HtmlReport(ReportOf({judged})),
              AllOf(Says("tile.cu:1", "i = id;"), Not(HasSubstr("<b>"))));
}

TEST_F(SourceLines, AreRankedByInstructionsWithoutSamples) {
  Plant("tile.cu", false);
  EXPECT_THAT(Shown(Explained()), Says("at tile.cu:2", "tile.cu:1  60% of its instructions"));
}

TEST_F(SourceLines, HaveNoTextOnceTheirFileHasChanged) {
  Plant("tile.cu");
  folder.Write("tile.cu", "a\nb\nc\n");
  EXPECT_THAT(ExplanationLines(Explained()->gpu.value()),
              testing::Contains("  tile.cu:3  70% of its time"));
}

TEST_F(SourceLines, NameARoutineOfTheCompilersThatHasNone) {
  Plant("tile.cu");
  KernelProfile& profile = gpu.profiles["kernel"];
  profile.total += profile.lines[{"__internal_pow"}] = CostOf(300, 20);
  EXPECT_THAT(Shown(Explained()), Says("__internal_pow  75% of its time:  // The compiler's own"));
}

TEST_F(SourceLines, AskForTheFlagOnce) {
  gpu.profiles["kernel"].total = CostOf(0, 100);
  EXPECT_THAT(Shown(Explained()), Says("-lineinfo"));
  EXPECT_THAT(Shown(Explained()), Not(HasSubstr("-lineinfo")));
}

TEST_F(SourceLines, GetAdviceInTheirOwnLanguageOrNone) {
  Plant("tile.py");
  EXPECT_THAT(Shown(Explained()), AllOf(Says("at tile.py:2."), Not(HasSubstr("Pad"))));
  std::vector<Flaw> flaws = {{Flaw::Kind::kOccupancy, "", "Set __launch_bounds__."}};
  FitAdvice(Language::kTriton, flaws);
  EXPECT_THAT(flaws[0].advice, Says("num_warps"));
  FitAdvice(Language::kNone, flaws);
  EXPECT_EQ(flaws[0].advice, "");
}

Diagnosis WithLines(const std::vector<SourceLine>& lines) {
  Diagnosis diagnosis = {"kernel", Bound::kMemory, ""};
  diagnosis.lines = lines;
  for (const SourceLine& line : lines) diagnosis.cost += line.cost;
  return diagnosis;
}

TEST(SlowerLines, AreMatchedByTheirTextWhereverTheyMoved) {
  const Diagnosis before =
      WithLines({{"a.cu:1", "f();", CostOf(80, 10)}, {"a.cu:2", "g();", CostOf(20, 10)}});
  const Diagnosis after = WithLines({{"a.cu:5", "  f();", CostOf(80, 10)},
                                     {"a.cu:6", "g();", CostOf(80, 40)},
                                     {"a.cu:7", "h();", CostOf(40, 10)}});
  EXPECT_THAT(DescribeSlowerLines(before, after, 2),
              ElementsAre("a.cu:7  20% of its time, and is new or edited:  h();",
                          "a.cu:6  40% of its time, was 20%; 4 times the instructions:  g();"));
  EXPECT_THAT(DescribeSlowerLines(before, before, 1), testing::IsEmpty());
}

TEST(SlowerLines, BeginWithTheUsersEditHoweverManyCostMore) {
  const Diagnosis before = WithLines({{"a.cu:1", "f();", CostOf(5, 5)},
                                      {"a.cu:2", "g();", CostOf(5, 5)},
                                      {"a.cu:3", "h();", CostOf(5, 5)}});
  const Diagnosis after = WithLines({{"a.cu:1", "pow();", CostOf(1, 5)},
                                     {"a.cu:2", "g();", CostOf(30, 5)},
                                     {"a.cu:3", "h();", CostOf(25, 5)},
                                     {"__pow", "// __pow", CostOf(44, 5)}});
  EXPECT_THAT(DescribeSlowerLines(before, after, 10),
              ElementsAre(Says("a.cu:1", "edited"), Says("__pow", "is new:"), Says("a.cu:2")));
}

TEST(SlowerLines, AreFoundByTheirCountsWithoutSamples) {
  EXPECT_THAT(
      DescribeSlowerLines(
          WithLines({{"a.cu:1", "f();", CostOf(0, 90)}, {"a.cu:2", "g();", CostOf(0, 10)}}),
          WithLines({{"a.cu:1", "f();", CostOf(0, 90)}, {"a.cu:2", "g();", CostOf(0, 30)}}), 1.2),
      ElementsAre(Says("a.cu:2", "3 times the instructions")));
}

TEST(SlowerLines, TellOfLoadsThatGotNarrower) {
  CodeCost wide;
  wide.loads = 10;
  wide.load_bits = 1280;
  CodeCost narrow = wide;
  narrow.loads = 40;
  EXPECT_EQ(DescribeNarrowerLoads(wide, narrow), "loads are 32 bits wide, were 128");
  EXPECT_EQ(DescribeNarrowerLoads(narrow, wide), std::nullopt);
  EXPECT_EQ(DescribeNarrowerLoads({}, narrow), std::nullopt);
}

}  // namespace
}  // namespace kernelgate::internal
