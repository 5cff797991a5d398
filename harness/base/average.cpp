#include "base/average.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/statistics.hpp"

namespace kernelgate::internal {
namespace {

double CountIn(const std::vector<double>& values) { return static_cast<double>(values.size()); }

double ErrorOfMean(const std::vector<double>& values) {
  if (values.size() < 2) return 0;
  return std::sqrt(SumOfSquares(values) / (CountIn(values) - 1) / CountIn(values));
}

// For 99%, to within 6% from five values up. It needs two.
double StudentsT(const std::vector<double>& values) { return 2.6 + 7 / (CountIn(values) - 1); }

// The method of batch means. Its error holds where neighbouring calls are alike, as in a drift.
std::vector<double> BatchMeans(const std::vector<double>& values) {
  const auto length = static_cast<std::ptrdiff_t>(std::sqrt(CountIn(values)));
  std::vector<double> means;
  for (auto first = values.begin(); values.end() - first >= length; first += length)
    means.push_back(Mean({first, first + length}));
  return means;
}

// Winsorises the longest call. Among fewer calls it may well be one that recurs.
std::vector<double> WithoutOutlier(std::vector<double> times, Outlier outlier) {
  constexpr std::size_t kFewest = 8;
  if (times.size() < kFewest || outlier == Outlier::kCounted) return times;
  return WithLargestWinsorised(std::move(times));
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

double Average(const std::vector<double>& times, Outlier outlier) {
  return Mean(Smoothed(WithoutOutlier(times, outlier)).times);
}

Estimate EstimateAverage(const std::vector<double>& times, Outlier outlier) {
  constexpr double kForThreeClocks = 1.15;  // Bonferroni's correction: any of them may err.
  const std::vector<double> calls = WithoutOutlier(times, outlier);
  const double average = Average(times, outlier);
  const double margin = kForThreeClocks * MarginOfError(calls);
  // What was smoothed away may be real.
  return {average, std::clamp(average - margin, 0.0, Mean(calls)),
          std::max(average + margin, Mean(calls))};
}

double MarginOfError(const std::vector<double>& times) {
  if (times.size() < 2) return 0;
  const Smoothed calls(times);
  const std::vector<double> batches = BatchMeans(calls.times);
  const double of_near = StandardError(calls.near) * CountIn(calls.near) / CountIn(times);
  return std::max(StudentsT(times) * std::max(of_near, ErrorOfMean(calls.times)),
                  StudentsT(batches) * ErrorOfMean(batches));
}

}  // namespace kernelgate::internal
