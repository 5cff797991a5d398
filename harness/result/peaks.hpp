#pragma once

#include <optional>
#include <string>

#include "result/observation.hpp"

namespace kernelgate::internal {

/// In single precision without tensor cores, at the highest clock; 0 where that is unknown.
double PeakFlopsPerSecond(const GpuInfo& gpu);

/// What to say of a rate that is over the device's peak.
struct OverPeak {
  bool is_doubted;  ///< Otherwise the hardware can explain it.
  std::string text;
};

/// Nothing for a metric that is no rate of bytes or operations, or that is within its peak.
std::optional<OverPeak> FindRateOverPeak(const std::string& metric, const ObservationData& seen);

}  // namespace kernelgate::internal
