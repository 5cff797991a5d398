#include "base/statistics.hpp"

#include <cmath>
#include <random>

#include "tests/support/matchers.hpp"

namespace kernelgate::internal {
namespace {

std::vector<double> Noise(std::size_t count, std::mt19937& random) {
  std::normal_distribution<double> normal(100, 1);
  std::vector<double> values(count);
  for (double& value : values) value = normal(random);
  return values;
}

TEST(InterquartileMean, IgnoresOutliersAndFallsBetweenTicks) {
  EXPECT_EQ(InterquartileMean({1000, 2, 4, 0}), 3);
  EXPECT_EQ(InterquartileMean({32, 32, 32, 64, 64, 64, 64, 64}), 56);
  EXPECT_EQ(InterquartileMean({7}), 7);
}

TEST(Quantile, Interpolates) {
  EXPECT_EQ(Quantile({4, 1, 2, 3}, 0.5), 2.5);
  EXPECT_EQ(InterquartileRange({1, 2, 3, 4, 5}), 2);
}

TEST(StandardError, PredictsTheSpreadOfTheInterquartileMean) {
  constexpr int kTrials = 1000;
  std::mt19937 random(1);
  double squares = 0;
  double predicted = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    const std::vector<double> values = Noise(40, random);
    squares += std::pow(InterquartileMean(values) - 100, 2);
    predicted += StandardError(values) / kTrials;
  }
  EXPECT_NEAR(predicted / std::sqrt(squares / kTrials), 1, 0.1);
}

TEST(Shape, IsRarelyFoundInPlainNoise) {
  std::mt19937 random(2);
  int alarms = 0;
  for (int trial = 0; trial < 500; ++trial) {
    const std::vector<double> values = Noise(60, random);
    if (FindDrift(values)) ++alarms;
  }
  EXPECT_LE(alarms, 5);
}

}  // namespace
}  // namespace kernelgate::internal
