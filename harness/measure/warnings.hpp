#pragma once

#include <string>
#include <vector>

#include "measure/evidence.hpp"
#include "result/measurement.hpp"

namespace kernelgate::internal {

std::string ExplainOtherProcesses(const Conditions& conditions);
std::string ExplainUnknownConditions(const Conditions& conditions);

/// What one number would hide about the counts: that they vary from call to call.
std::vector<std::string> CountWarnings(const Measurement& measurement);

/// What one number would hide about the times: drift, two modes, noise and throttling.
std::vector<std::string> TimeWarnings(const Evidence& evidence, const std::vector<double>& times);

}  // namespace kernelgate::internal
