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

using Move = Shift::Kind;
using Runs = std::vector<double>;

Move KindOf(Runs before, Runs after, Tolerance tolerance = {}, double clock_ratio = 1) {
  for (double& time : before) time *= 1e-6;
  for (double& time : after) time *= 1e-6;
  return FindShift(before, after, tolerance, clock_ratio).kind;
}

// As `run --against` does: a further pair of processes for as long as the shift asks for one.
template <typename Before, typename After>
Move Settle(Before draw_before, After draw_after, Tolerance tolerance = {}) {
  Runs before;
  Runs after;
  Shift shift;
  do {
    before.push_back(draw_before());
    after.push_back(draw_after());
    shift = FindShift(before, after, tolerance);
  } while (shift.wants_more_runs && !(shift.kind == Move::kUp && shift.is_decisive));
  return shift.kind;
}

TEST(Shift, NeedsBothTheShareAndTheAbsoluteRise) {
  EXPECT_EQ(KindOf({100}, {101.9}), Move::kNone);
  EXPECT_EQ(KindOf({100}, {102.1}), Move::kUp);
  EXPECT_EQ(KindOf({1}, {1.14}), Move::kNone);
  EXPECT_EQ(KindOf({1}, {1.16}), Move::kUp);
  EXPECT_EQ(KindOf({100}, {50}), Move::kDown);
  EXPECT_EQ(KindOf({100}, {104}, Tolerance::From(ParseTolerance("5%"))), Move::kNone);
  EXPECT_EQ(KindOf({100}, {101}, Tolerance::From(ParseTolerance("0.5us"))), Move::kUp);
}

TEST(Shift, IsUnsureWhereRunsOverlapOrTheClockExplainsIt) {
  EXPECT_EQ(KindOf({95, 100, 110}, {99, 104, 112}), Move::kUpWithinNoise);
  EXPECT_EQ(KindOf({99, 100, 101}, {103, 104, 105}), Move::kUp);
  Runs with_a_stray(20, 150);
  with_a_stray[0] = 100;
  EXPECT_EQ(KindOf({100, 100, 100, 100, 160}, with_a_stray), Move::kUpWithinNoise);
  EXPECT_EQ(KindOf({100}, {110}, {}, 1.1), Move::kUpWithClock);
  EXPECT_EQ(KindOf({100}, {113}, {}, 1.1), Move::kUp);
}

TEST(Shift, RarelyFailsWorkThatLandsInOneOfTwoModes) {
  std::mt19937 random(1);
  std::normal_distribution<double> noise(1, 0.002);
  for (const double slow_share : {0.1, 0.3, 0.5, 0.8}) {
    std::bernoulli_distribution slow(slow_share);
    const auto draw = [&] { return (slow(random) ? 110e-6 : 100e-6) * noise(random); };
    int failures = 0;
    for (int trial = 0; trial < 1000; ++trial) failures += Settle(draw, draw) == Move::kUp ? 1 : 0;
    EXPECT_EQ(failures, 0) << slow_share;
  }
}

TEST(Shift, IsDecisiveOnlyWhereFiveRunsASideLieFarApart) {
  const auto is_decisive = [](const Runs& before, const Runs& after, double clock_ratio = 1) {
    return FindShift(before, after, {}, clock_ratio).is_decisive;
  };
  EXPECT_TRUE(is_decisive(Runs(5, 100), Runs(5, 126)));
  EXPECT_FALSE(is_decisive(Runs(5, 100), Runs(5, 124)));
  EXPECT_FALSE(is_decisive(Runs(5, 100), Runs(4, 200)));
  EXPECT_FALSE(is_decisive(Runs(4, 100), Runs(5, 200)));
  EXPECT_FALSE(is_decisive({100, 100, 100, 100, 195}, Runs(5, 200)));
  EXPECT_FALSE(is_decisive(Runs(5, 100), Runs(5, 130), 1.1));
}

TEST(Shift, AsksForMoreRunsAfterHalfTheToleranceEitherWay) {
  const auto wants_more = [](const Runs& before, const Runs& after) {
    return FindShift(before, after, {}).wants_more_runs;
  };
  EXPECT_FALSE(wants_more({100}, {99.5}));
  EXPECT_TRUE(wants_more({100}, {98.5}));
  EXPECT_FALSE(wants_more(Runs(3, 100), Runs(3, 98.5)));
  EXPECT_TRUE(wants_more(Runs(9, 100), Runs(9, 101.5)));
}

// Stopping as soon as such runs look like chance would flag fewer than half.
TEST(Shift, MostlyFlagsASlowdownOfWorkWithTwoModes) {
  std::mt19937 random(1);
  std::normal_distribution<double> noise(1, 0.002);
  std::bernoulli_distribution slow(0.3);
  const auto draw = [&] { return (slow(random) ? 120e-6 : 100e-6) * noise(random); };
  int flagged = 0;
  for (int trial = 0; trial < 1000; ++trial)
    flagged += Settle(draw, [&] { return 1.1 * draw(); }) >= Move::kUpWithinNoise ? 1 : 0;
  EXPECT_GT(flagged, 500);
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
      ASSERT_NE(Settle(from(runs), from(after.at(name))), Move::kUp) << name;
      if (runs[0] >= 10e-6) {
        ASSERT_EQ(Settle(from(runs), from(runs, 1.03)), Move::kUp) << name;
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

// Each line has gpu_time and host_time of a row of bench/yardstick/noisy.cpp, from one process.
TEST(Shift, RarelySpeaksOfWorkThatIsNoisyInRealLife) {
  std::map<std::string, std::pair<Runs, Runs>> rows;
  std::ifstream file(SOURCE_DIR "/tests/gate/h100_real_noise.txt");
  std::string name;
  std::string load;
  for (double gpu = 0, host = 0; file >> name >> load >> gpu >> host;) {
    auto& [gpu_times, host_times] = rows[name.append(load)];
    gpu_times.push_back(gpu * 1e-6);
    host_times.push_back(host * 1e-6);
  }
  ASSERT_EQ(rows.size(), 66);
  std::mt19937 random(1);
  std::map<Move, int> kinds;
  const auto compare = [&](const Runs& runs, Tolerance tolerance) {
    const auto draw = [&] { return runs[random() % runs.size()]; };
    ++kinds[Settle(draw, draw, tolerance)];
  };
  constexpr int kTrials = 160;
  for (const auto& row : rows) {
    for (int trial = 0; trial < kTrials; ++trial) {
      compare(row.second.first, {});
      compare(row.second.second, {0.1, 20e-6});
    }
  }
  std::cout << kinds[Move::kUpWithinNoise] << " unsure and " << kinds[Move::kDown] << " better\n";
  EXPECT_EQ(kinds[Move::kUp], 0);
  EXPECT_LE(100 * (kinds[Move::kUpWithinNoise] + kinds[Move::kDown]), 66 * kTrials);
}

TEST(Shift, RaisesNoAlarmBetweenTwoCards) {
  const Noise a = ReadNoise("a");
  const Noise b = ReadNoise("b");
  if (a.empty()) GTEST_SKIP() << "The noise data is not here.";
  for (const Noise* after : {&a, &b}) ExpectNoAlarmYetThreePercentFound(a, *after);
}

}  // namespace
}  // namespace kernelgate::internal
