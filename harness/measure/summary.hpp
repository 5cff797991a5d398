#pragma once

#include <vector>

#include "measure/evidence.hpp"
#include "result/metrics.hpp"

namespace kernelgate::internal {

/// The longest first.
void SortByTime(std::vector<Work>& lines);

/// The work of the samples with its traced times, the longest first. Each line has its mean time
/// and its largest counts.
std::vector<Work> Breakdown(const std::vector<Sample>& samples);

/// The metric's value in each sample.
std::vector<double> ValuesOf(const MetricDefinition& metric, const std::vector<Sample>& samples);

/// Sets every count that is not marked as absent, and the breakdown. `seen` has its details.
void AddCounts(const Evidence& evidence, ObservationData& seen);

}  // namespace kernelgate::internal
