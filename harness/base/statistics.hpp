#pragma once

#include <optional>
#include <vector>

namespace kernelgate::internal {

// Every function here needs at least one value.

/// Interpolates between neighbours; `fraction` runs from 0 to 1.
double Quantile(std::vector<double> values, double fraction);

/// That of equal values is exact.
double Mean(const std::vector<double>& values);

/// Of the deviations from the mean.
double SumOfSquares(const std::vector<double>& values);

/// The largest value is lowered to the next. There are at least two.
std::vector<double> WithLargestWinsorised(std::vector<double> values);

/// The value that Student's t exceeds with the chance `tail`. There is at least one degree of
/// freedom.
double StudentsQuantile(double tail, std::size_t degrees);

double InterquartileRange(const std::vector<double>& values);

/// It ignores outliers as a median does, but does not jump between
/// the ticks of the GPU's clock.
double InterquartileMean(std::vector<double> values);

/// The standard error of InterquartileMean; 0 for one value.
double StandardError(std::vector<double> values);

/// A change from one level to another.
struct Levels {
  double from = 0;
  double to = 0;
};

/// The first and last third of a series, where they differ by more than their noise.
std::optional<Levels> FindDrift(const std::vector<double>& series);

}  // namespace kernelgate::internal
