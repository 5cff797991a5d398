#include "base/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace kernelgate::internal {
namespace {

constexpr std::size_t kFewestForShape = 12;

double Size(const std::vector<double>& values) { return static_cast<double>(values.size()); }

double Sum(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

// Otsu's method: the split of sorted values with the largest variance between its two sides.
std::ptrdiff_t BestSplit(const std::vector<double>& sorted) {
  constexpr double kSmallestShare = 0.15;
  const double total = Sum(sorted);
  double below = 0;
  double best_score = -1;
  std::size_t best = sorted.size() / 2;
  for (std::size_t i = 1; i < sorted.size(); ++i) {
    below += sorted[i - 1];
    const auto low = static_cast<double>(i);
    const double high = Size(sorted) - low;
    const double score = low * high * std::pow((total - below) / high - below / low, 2);
    if (std::min(low, high) >= kSmallestShare * Size(sorted) && score > best_score) {
      best_score = score;
      best = i;
    }
  }
  return static_cast<std::ptrdiff_t>(best);
}

}  // namespace

double Quantile(std::vector<double> values, double fraction) {
  std::sort(values.begin(), values.end());
  const double position = fraction * (Size(values) - 1);
  const auto below = static_cast<std::size_t>(position);
  const std::size_t above = std::min(below + 1, values.size() - 1);
  return values[below] + (values[above] - values[below]) * (position - std::floor(position));
}

double InterquartileRange(const std::vector<double>& values) {
  return Quantile(values, 0.75) - Quantile(values, 0.25);
}

double MiddleMean(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  const double first = Size(values) / 4;
  const double last = Size(values) - first;
  const double centre = values[values.size() / 2];  // Makes the mean of equal values exact.
  double sum = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto position = static_cast<double>(i);
    const double weight = std::min(position + 1, last) - std::max(position, first);
    if (weight > 0) sum += weight * (values[i] - centre);
  }
  return centre + sum / (last - first);
}

double StandardError(std::vector<double> values) {
  if (values.size() < 2) return 0;
  // Tukey and McLaughlin's estimate for a trimmed mean, from the winsorised variance.
  std::sort(values.begin(), values.end());
  const std::size_t trimmed = values.size() / 4;
  const double low = values[trimmed];
  const double high = values[values.size() - 1 - trimmed];
  for (double& value : values) value = std::clamp(value, low, high);
  const double mean = Sum(values) / Size(values);
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  const auto kept = static_cast<double>(values.size() - 2 * trimmed);
  return std::sqrt(squares / (kept * (kept - 1)));
}

std::optional<Levels> FindDrift(const std::vector<double>& series) {
  if (series.size() < kFewestForShape) return std::nullopt;
  const auto third = static_cast<std::ptrdiff_t>(series.size() / 3);
  const std::vector<double> early(series.begin(), series.begin() + third);
  const std::vector<double> late(series.end() - third, series.end());
  const Levels levels{MiddleMean(early), MiddleMean(late)};
  const double error = std::hypot(StandardError(early), StandardError(late));
  if (std::abs(levels.to - levels.from) <= 4 * error) return std::nullopt;
  return levels;
}

std::optional<Levels> FindTwoModes(std::vector<double> values) {
  if (values.size() < kFewestForShape) return std::nullopt;
  std::sort(values.begin(), values.end());
  const auto split = values.begin() + BestSplit(values);
  const std::vector<double> low(values.begin(), split);
  const std::vector<double> high(split, values.end());
  const Levels levels{Quantile(low, 0.5), Quantile(high, 0.5)};
  // Cutting one bell curve in two gives a ratio of about 0.8.
  if (levels.to - levels.from <= 3 * (InterquartileRange(low) + InterquartileRange(high))) {
    return std::nullopt;
  }
  return levels;
}

}  // namespace kernelgate::internal
