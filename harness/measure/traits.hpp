#pragma once

// What follows from the traits of a body's calls.

#include <optional>
#include <string>
#include <vector>

#include "result/observation.hpp"

namespace kernelgate::internal {

/// Why no time of these calls can be trusted, if so.
std::optional<std::string> WhyTraitsHideTimes(const std::vector<Sample>& samples);

/// Gives each metric that the records cannot tell its reason.
void ApplyTraits(const std::vector<Sample>& samples, ObservationData& seen);

}  // namespace kernelgate::internal
