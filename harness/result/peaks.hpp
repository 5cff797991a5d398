#pragma once

#include <optional>
#include <string>

#include "result/observation.hpp"

namespace kernelgate::internal {

/// In single precision without tensor cores, at the highest clock; 0 where that is unknown.
double PeakFlopsPerSecond(const GpuInfo& gpu);
/// Likewise, on dense data of 16 bits.
double PeakOfTensorCores(const GpuInfo& gpu);

/// Nothing for a metric that is no rate of bytes or operations, or that is within its peak.
std::optional<Message> FindRateOverPeak(const std::string& metric, const ObservationData& seen);

}  // namespace kernelgate::internal
