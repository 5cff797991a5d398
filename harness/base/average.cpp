#include "base/average.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/statistics.hpp"

namespace kernelgate::internal {
namespace {

double CountIn(const std::vector<double>& values) { return static_cast<double>(values.size()); }

// Summed as offsets, so that the mean of equal values is exact.
double Mean(const std::vector<double>& values) {
  const auto add = [&](double sum, double value) { return sum + (value - values.front()); };
  return values.front() + std::accumulate(values.begin(), values.end(), 0.0, add) / CountIn(values);
}

double ErrorOfMean(const std::vector<double>& values) {
  if (values.size() < 2) return 0;
  const double mean = Mean(values);
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return std::sqrt(squares / (CountIn(values) - 1) / CountIn(values));
}

// The method of batch means. Its error holds where neighbouring calls are alike, as in a drift.
std::vector<double> BatchMeans(const std::vector<double>& values) {
  const auto length = static_cast<std::ptrdiff_t>(std::sqrt(CountIn(values)));
  std::vector<double> means;
  for (auto first = values.begin(); values.end() - first >= length; first += length)
    means.push_back(Mean({first, first + length}));
  return means;
}

// Winsorises the longest call. Among fewer calls it may well be one that recurs.
std::vector<double> WithoutOutlier(std::vector<double> times) {
  constexpr std::size_t kFewest = 8;
  if (times.size() < kFewest) return times;
  double& longest = *std::max_element(times.begin(), times.end());
  longest = 0;
  longest = *std::max_element(times.begin(), times.end());
  return times;
}

// A refresh of the GPU's memory delays a fifth of short calls by up to 1.3 us, which would move
// their mean by 1% between processes. So calls that differ by less stand as the interquartile mean.
struct Smoothed {
  explicit Smoothed(const std::vector<double>& calls) {
    const double typical = InterquartileMean(calls);
    constexpr double kJitter = 1.5e-6;
    for (const double time : calls) {
      const bool is_near = std::abs(time - typical) <= kJitter;
      times.push_back(is_near ? typical : time);
      if (is_near) near.push_back(time);
    }
  }

  std::vector<double> times;
  std::vector<double> near;  // Those that were replaced.
};

}  // namespace

double Average(const std::vector<double>& times) {
  return Mean(Smoothed(WithoutOutlier(times)).times);
}

Estimate EstimateAverage(const std::vector<double>& times) {
  const double average = Average(times);
  constexpr double kForThreeClocks = 1.15;  // Bonferroni's correction: any of them may err.
  const double margin = kForThreeClocks * MarginOfError(WithoutOutlier(times));
  return {average, std::max(0.0, average - margin), average + margin};
}

double MarginOfError(const std::vector<double>& times) {
  if (times.size() < 2) return 0;
  const Smoothed calls(times);
  const double error = std::max({StandardError(calls.near) * CountIn(calls.near) / CountIn(times),
                                 ErrorOfMean(calls.times), ErrorOfMean(BatchMeans(calls.times))});
  // Student's t for 99%, to within 6% from five calls up.
  return (2.6 + 7 / (CountIn(times) - 1)) * error;
}

}  // namespace kernelgate::internal
