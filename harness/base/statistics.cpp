#include "base/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

namespace kernelgate::internal {
namespace {

constexpr std::size_t kFewestForDrift = 12;

double Size(const std::vector<double>& values) { return static_cast<double>(values.size()); }

// The chance that |t| is below sqrt(degrees) * tan(angle). Abramowitz and Stegun, 26.7.3 and 4.
double StudentsMass(double angle, std::size_t degrees) {
  const bool is_odd = degrees % 2 == 1;
  const double cosine = std::cos(angle);
  double term = is_odd ? cosine : 1;
  double sum = 0;
  for (std::size_t power = degrees % 2; power + 2 <= degrees; power += 2) {
    sum += term;
    term *= cosine * cosine * static_cast<double>(power + 1) / static_cast<double>(power + 2);
  }
  return is_odd ? (angle + std::sin(angle) * sum) / M_PI_2 : std::sin(angle) * sum;
}

}  // namespace

double Mean(const std::vector<double>& values) {
  const auto add = [&](double sum, double value) { return sum + (value - values.front()); };
  return values.front() + std::accumulate(values.begin(), values.end(), 0.0, add) / Size(values);
}

double SumOfSquares(const std::vector<double>& values) {
  const double mean = Mean(values);
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return squares;
}

std::vector<double> WithLargestWinsorised(std::vector<double> values) {
  double& largest = *std::max_element(values.begin(), values.end());
  largest = -HUGE_VAL;
  largest = *std::max_element(values.begin(), values.end());
  return values;
}

double StudentsQuantile(double tail, std::size_t degrees) {
  thread_local std::map<std::pair<double, std::size_t>, double> known;
  const auto [found, is_new] = known.try_emplace({tail, degrees});
  if (!is_new) return found->second;
  double angle = 0;
  for (int bit = 1; bit < 50; ++bit) {
    const double next = angle + std::ldexp(M_PI_2, -bit);
    if (StudentsMass(next, degrees) < 1 - 2 * tail) angle = next;
  }
  return found->second = std::sqrt(static_cast<double>(degrees)) * std::tan(angle);
}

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

double InterquartileMean(std::vector<double> values) {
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
  const auto kept = static_cast<double>(values.size() - 2 * trimmed);
  return std::sqrt(SumOfSquares(values) / (kept * (kept - 1)));
}

std::optional<Levels> FindDrift(const std::vector<double>& series) {
  if (series.size() < kFewestForDrift) return std::nullopt;
  const auto third = static_cast<std::ptrdiff_t>(series.size() / 3);
  const std::vector<double> early(series.begin(), series.begin() + third);
  const std::vector<double> late(series.end() - third, series.end());
  const Levels levels{InterquartileMean(early), InterquartileMean(late)};
  const double error = std::hypot(StandardError(early), StandardError(late));
  if (std::abs(levels.to - levels.from) <= 4 * error) return std::nullopt;
  return levels;
}

}  // namespace kernelgate::internal
