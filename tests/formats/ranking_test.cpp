#include "formats/ranking.hpp"

#include <fmt/format.h>

#include "base/files.hpp"
#include "tests/support/fake_meter.hpp"

namespace kernelgate::internal {
namespace {

class Rankings : public FakeMeter {
 protected:
  void Add(const std::string& name, Nanoseconds time, const Options& options = {}) {
    report.judged.push_back(JudgeMeasurement(Take(Kernel(time), options), {name}, {}));
  }

  // A line for each variant, and "--" after each table.
  std::vector<std::string> Lines() const {
    std::vector<std::string> lines;
    for (const Ranking& ranking : RankVariants(EntriesOf(report))) {
      for (const Ranking::Variant& variant : ranking.variants) {
        std::string& line = lines.emplace_back(variant.name);
        for (const auto& [size, standing] : variant.by_size)
          line += fmt::format(" [{}] {}", size, standing.Text());
      }
      lines.emplace_back("--");
    }
    return lines;
  }

  Report report;
};

TEST_F(Rankings, MarkTheWinnerAndTheTiesAtEachSize) {
  for (const auto& [name, micros] : std::map<std::string, int>{{"G<A>/1", 100},
                                                               {"G<A>/2", 900},
                                                               {"G<B>/1", 101},
                                                               {"G<B>/2", 300},
                                                               {"Lone/7", 5},
                                                               {"Lone/9", 6}})
    Add(name, micros * 1us);
  EXPECT_THAT(Lines(), ElementsAre("G<B> [1] 101 us = [2] 300 us *",
                                   "G<A> [1] 100 us * [2] 900 us 3x", "--"));
}

TEST_F(Rankings, LetNoWrongOrInvalidRowWin) {
  Add("G/skips/1", 5us, Options().Verify([] { return false; }));
  Add("G/right/1", 50us);
  Add("G/bad/1", 5us, Options().Samples(0));
  EXPECT_THAT(Lines(),
              ElementsAre("G/right [1] 50 us *", "G/bad [1] invalid", "G/skips [1] wrong", "--"));
}

TEST_F(Rankings, FindTheArgumentThatChoosesTheVariant) {
  for (const int size : {64, 128}) {
    for (const int tile : {16, 32})
      Add(fmt::format("G/{}/{}", size, tile), size * 32us / tile, Options().Flops(size));
  }
  EXPECT_THAT(Lines(), ElementsAre("G/32 [128] 128 us * [64] 64 us *",
                                   "G/16 [128] 256 us 2x [64] 128 us 2x", "--"));
}

TEST_F(Rankings, JoinFunctionsOnlyWhereTheyDoTheSameWorkInTheSameWay) {
  Add("Naive/64", 20us, Options().Flops(100));
  Add("Tiled/64", 10us, Options().Flops(100));
  Add("Other/64", 5us, Options().Flops(7));
  Add("Warm/64", 5us, Options().Flops(100).HotCache());
  Add("Spanned/64", 5us, Options().Flops(100).Time("span_time"));
  EXPECT_THAT(Lines(), ElementsAre("Tiled [64] 10 us *", "Naive [64] 20 us 2x", "--"));
}

TEST(Ranking, EndsTheConsoleAndIsInTheReportsWithTheUsersCounters) {
  const TempFolder folder;
  const std::string result = folder / "r.json";
  EXPECT_THAT(RunProgram({FAKE_CASES, "--benchmark_filter=^Variant|^Add/4", "--gpu_out=" + result}),
              ExitsWith(0, "Ranking by gpu_time on Fake H100, cold cache", "10 TFLOP/s",
                        "Variant/quick  10 us *         20 us *\n  Variant/slow   30 us 3x"));
  for (const std::string report : {"r.md", "r.html", "r.csv", "r.xml"}) {
    ASSERT_THAT(RunProgram({KERNELGATE_CLI, "check", result, "--report", folder / report}),
                ExitsWith(0));
    EXPECT_THAT(ReadFile(folder / report), Says("late")) << report;
  }
  EXPECT_THAT(ReadFile(folder / "r.md"), Says("Ranking by", "30 us 3x"));
  EXPECT_THAT(RunProgram({FAKE_CASES, "--benchmark_filter=^Variant"}, {"FAKE_WRONG=1"}),
              ExitsWith(1, "Variant/slow   30 us *         60 us *\n  Variant/quick  wrong"));
}

TEST_F(Rankings, GoBySpanWhereTheGpuIdlesUnlessATimeWasChosen) {
  const Body eager = [&] {
    for (int i = 0; i < 100; ++i) gpu.Launch("kernel", 1us);
  };
  const auto winner = [&](const Options& options) {
    report = ReportOf({JudgeMeasurement(Take(eager, options), {"G/eager/1"}, {})});
    Add("G/fused/1", 120us, options);
    const Ranking ranking = RankVariants(EntriesOf(report)).at(0);
    return ranking.variants.at(0).name + " " + ranking.title;
  };
  EXPECT_THAT(winner({}), Says("G/fused Ranking by span_time", "the GPU idles"));
  EXPECT_THAT(winner(Options().Time("gpu_time")), Says("G/eager Ranking by gpu_time"));
}

}  // namespace
}  // namespace kernelgate::internal
