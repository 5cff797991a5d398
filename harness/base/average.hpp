#pragma once

#include <vector>

#include "kernelgate/estimate.hpp"

namespace kernelgate::internal {

// Each function takes the times of calls in seconds, in the order of the calls, and at least one.

enum class Outlier : bool { kLeftOut, kCounted };

/// What a call costs on average. One outlier does not move it; slow calls that recur do.
double Average(const std::vector<double>& times, Outlier outlier = Outlier::kLeftOut);

/// The average, with the interval in which that of all further calls lies.
Estimate EstimateAverage(const std::vector<double>& times, Outlier outlier = Outlier::kLeftOut);

/// Half the width of a 99% confidence interval, with any outlier left in. It is 0 for one call.
double MarginOfError(const std::vector<double>& times);

}  // namespace kernelgate::internal
