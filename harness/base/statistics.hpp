#pragma once

#include <optional>
#include <vector>

namespace kernelgate::internal {

// Every function here needs at least one value.

/// Interpolates between neighbours; `fraction` runs from 0 to 1.
double Quantile(std::vector<double> values, double fraction);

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
