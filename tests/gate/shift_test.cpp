#include "gate/shift.hpp"

#include <fstream>
#include <iterator>
#include <map>
#include <random>
#include <sstream>

#include "base/statistics.hpp"
#include "tests/support/matchers.hpp"

namespace kernelgate::internal {
namespace {

using Move = Change::Kind;
using Runs = std::vector<double>;

// In microseconds.
MetricRuns Times(Runs before, Runs after, Interval widening = {0, 0}) {
  return {MetricRuns::Kind::kLevel, {0.02, 0.15}, std::move(before), std::move(after), widening};
}

Move Stored(const MetricRuns& series) { return FindShift(series, Design::kAllStored).kind; }
Shift InTurns(const MetricRuns& series) { return FindShift(series, Design::kInTurns); }

// As `run --against` does: further pairs of processes for as long as the shift asks for them.
template <typename Before, typename After>
Move Settle(Before draw_before, After draw_after) {
  MetricRuns series = {MetricRuns::Kind::kLevel, kToleranceOfTime, {}, {}};
  Shift shift;
  for (const std::size_t look : kLooks) {
    while (series.after.size() < look) {
      series.before.push_back(draw_before());
      series.after.push_back(draw_after());
    }
    shift = InTurns(series);
    if (!shift.wants_more_runs) break;
  }
  return shift.kind;
}

TEST(StudentsQuantile, IsThatOfTheTables) {
  EXPECT_NEAR(StudentsQuantile(0.025, 1), 12.706, 0.001);
  EXPECT_NEAR(StudentsQuantile(0.025, 4), 2.776, 0.001);
  EXPECT_NEAR(StudentsQuantile(0.001, 9), 4.297, 0.001);
  EXPECT_NEAR(StudentsQuantile(0.0005, 30), 3.646, 0.001);
}

TEST(Shift, HasTheIntervalOfAPairedOrAPooledTTest) {
  const MetricRuns series = Times({10, 20, 30}, {12, 23, 34});
  EXPECT_NEAR(InTurns(series).change.high, 3 + 4.303 / std::sqrt(3), 0.001);
  EXPECT_NEAR(FindShift(series, Design::kAgainstStored).change.low,
              3 - 2.7764 * std::sqrt(221.0 / 3), 0.001);
}

TEST(Shift, NeedsBothTheShareAndTheAbsoluteRise) {
  EXPECT_EQ(Stored(Times({100}, {101.9})), Move::kSame);
  EXPECT_EQ(Stored(Times({100}, {102.1})), Move::kRegressed);
  EXPECT_EQ(Stored(Times({1}, {1.14})), Move::kSame);
  EXPECT_EQ(Stored(Times({1}, {1.16})), Move::kRegressed);
  EXPECT_EQ(Stored(Times({100}, {50})), Move::kBetter);
}

TEST(Shift, IsUnsureWhereNoiseOrTheWideningSpansTheTolerance) {
  EXPECT_EQ(Stored(Times({95, 100, 110}, {99, 104, 112})), Move::kUnsure);
  EXPECT_EQ(Stored(Times({95, 100, 110}, {95, 100, 110})), Move::kUnsure);
  EXPECT_EQ(Stored(Times({99.8, 100, 100.2}, {103.8, 104, 104.2})), Move::kRegressed);
  EXPECT_EQ(Stored(Times({100}, {110}, {-10, 0})), Move::kUnsure);
  EXPECT_EQ(Stored(Times({100}, {113}, {-10, 0})), Move::kRegressed);
  EXPECT_EQ(Stored(Times({100}, {90}, {0, 30})), Move::kUnsure);
}

TEST(Shift, ConfirmsACountByThreePairsAClearChangeByFiveAndAnyOtherByTen) {
  const auto pairs_needed = [](MetricRuns::Kind kind, double after) {
    for (const std::size_t runs : kLooks) {
      const Shift shift = InTurns({kind, {0.02, 0}, Runs(runs, 100), Runs(runs, after)});
      if (!shift.wants_more_runs) return runs;
    }
    return SIZE_MAX;
  };
  EXPECT_EQ(pairs_needed(MetricRuns::Kind::kCount, 103), 3);
  EXPECT_EQ(pairs_needed(MetricRuns::Kind::kLevel, 100), 3);
  EXPECT_EQ(pairs_needed(MetricRuns::Kind::kLevel, 121), 5);
  EXPECT_EQ(pairs_needed(MetricRuns::Kind::kLevel, 50), 5);
  EXPECT_EQ(pairs_needed(MetricRuns::Kind::kLevel, 119), 10);
}

TEST(Shift, AsksForNoRunsThatCannotHelp) {
  EXPECT_FALSE(InTurns(Times(Runs(3, 100), Runs(3, 95), {0, 60})).wants_more_runs);
  EXPECT_TRUE(InTurns(Times({90, 100, 110}, {110, 100, 90})).wants_more_runs);
  EXPECT_FALSE(InTurns(Times({90, 100, 110, 95, 105}, {110, 100, 90, 105, 95})).wants_more_runs);
}

TEST(Shift, IsNotMovedByOneStrayRunOrAFirstOneThatCompiled) {
  Runs stray(10, 100);
  stray[3] = 900;
  EXPECT_EQ(InTurns(Times(Runs(10, 100), stray)).kind, Move::kSame);
  EXPECT_EQ(InTurns(Times(stray, Runs(10, 103))).kind, Move::kRegressed);
  MetricRuns compiled = Times(Runs(5, 100), {900, 100, 100, 100, 100});
  compiled.skips_first_run = true;
  EXPECT_EQ(InTurns(compiled).kind, Move::kSame);
}

TEST(Shift, RarelyFailsWorkThatLandsInOneOfTwoModes) {
  std::mt19937 random(1);
  std::normal_distribution<double> noise(1, 0.002);
  for (const double slow_share : {0.1, 0.3, 0.5, 0.8}) {
    std::bernoulli_distribution slow(slow_share);
    const auto draw = [&] { return (slow(random) ? 110e-6 : 100e-6) * noise(random); };
    for (int trial = 0; trial < 1000; ++trial)
      ASSERT_NE(Settle(draw, draw), Move::kRegressed) << slow_share;
  }
}

// It escapes where its first three processes are all quick, which is once in 64.
TEST(Shift, FailsWorkThatIsSlowInMostProcesses) {
  std::mt19937 random(1);
  std::normal_distribution<double> quick(100e-6, 0.01e-6);
  const auto before = [&] { return quick(random); };
  const auto after = [&] { return quick(random) * (random() % 4 == 0 ? 1 : 2); };
  int failures = 0;
  for (int trial = 0; trial < 1000; ++trial)
    failures += Settle(before, after) == Move::kRegressed ? 1 : 0;
  EXPECT_GE(failures, 970);
}

// By kernel and mode, the time that each process would have reported.
std::map<std::string, Runs> ReadNoise(const std::string& card) {
  std::map<std::string, Runs> runs;
  std::ifstream file(SOURCE_DIR "/../shared/data/h100-noise-" + card + ".txt");
  for (std::string line; std::getline(file, line);) {
    std::istringstream words(line);
    std::string kernel;
    std::string mode;
    int number = 0;
    if (!(words >> number >> kernel >> mode >> number)) continue;
    runs[kernel.append(" ").append(mode)].push_back(
        InterquartileMean({std::istream_iterator<double>(words), {}}) * 1e-9);
  }
  return runs;
}

using Noise = std::map<std::string, Runs>;

void ExpectNoAlarmYetThreePercentFound(const Noise& before, const Noise& after) {
  std::mt19937 random(1);
  const auto from = [&](const Runs& runs, double factor = 1) {
    return [&runs, &random, factor] { return factor * runs[random() % runs.size()]; };
  };
  for (const auto& [name, runs] : before) {
    for (int trial = 0; trial < 100; ++trial) {
      ASSERT_NE(Settle(from(runs), from(after.at(name))), Move::kRegressed) << name;
      if (runs[0] >= 10e-6) {
        ASSERT_EQ(Settle(from(runs), from(runs, 1.03)), Move::kRegressed) << name;
      }
    }
  }
}

TEST(Shift, RaisesNoAlarmOnTheNoiseBetweenProcessesYetFindsThreePercent) {
  Noise noise;
  std::ifstream file(SOURCE_DIR "/tests/gate/h100_noise.txt");
  std::string kernel;
  for (double hot = 0, cold = 0; file >> kernel >> hot >> cold;) {
    noise[kernel + " hot"].push_back(hot * 1e-6);
    noise[kernel + " cold"].push_back(cold * 1e-6);
  }
  ASSERT_EQ(noise.size(), 20);
  ExpectNoAlarmYetThreePercentFound(noise, noise);
}

TEST(Shift, RaisesNoAlarmBetweenTwoCards) {
  const Noise a = ReadNoise("a");
  const Noise b = ReadNoise("b");
  if (a.empty()) GTEST_SKIP() << "The noise data is not here.";
  for (const Noise* after : {&a, &b}) ExpectNoAlarmYetThreePercentFound(a, *after);
}

TEST(Shift, IsNotBlindedByOneSlowOldRun) {
  const Runs old = {200, 100, 100.1, 99.9, 100};
  EXPECT_EQ(FindShift(Times(old, Runs(5, 150)), Design::kAgainstStored).kind, Move::kRegressed);
  EXPECT_EQ(FindShift(Times(old, Runs(3, 100)), Design::kAgainstStored).kind, Move::kSame);
  EXPECT_TRUE(InTurns(Times(old, Runs(5, 115))).wants_more_runs);
  EXPECT_TRUE(InTurns(Times(Runs(3, 100), {130, 85, 85})).may_prove_better);
}

}  // namespace
}  // namespace kernelgate::internal
