#pragma once

#include <string>
#include <vector>

#include "measure/evidence.hpp"

namespace kernelgate::internal {

std::string ExplainOtherProcesses(const Conditions& conditions);
std::string ExplainUnknownConditions(const Conditions& conditions);

/// What one number would hide about the counts: that they vary from call to call.
std::optional<std::string> CountWarning(const ObservationData& seen, bool has_reset);

/// What one number would hide about the times: a rare heavy call, a first call that did far more,
/// a body that is bound by launching, drift, two modes, noise and throttling.
void AddTimeWarnings(const Evidence& evidence, const std::vector<Sample>& samples, GpuDetails& gpu);

/// What in the environment or the installation changes how work runs, or may hang it.
std::vector<std::string> SetUpWarnings(const Versions& versions);

}  // namespace kernelgate::internal
