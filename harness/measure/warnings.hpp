#pragma once

#include <string>
#include <vector>

#include "measure/evidence.hpp"

namespace kernelgate::internal {

std::string ExplainOtherProcesses(const Conditions& conditions);
std::string ExplainUnknownConditions(const Conditions& conditions);

/// What one number would hide about the counts: that they vary from call to call.
std::optional<std::string> CountWarning(const ObservationData& seen);

/// What one number would hide about the times: drift, two modes, noise and throttling.
void AddTimeWarnings(const Evidence& evidence, const std::vector<double>& times,
                     std::vector<std::string>& warnings);

}  // namespace kernelgate::internal
