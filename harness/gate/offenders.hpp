#pragma once

#include <string>
#include <vector>

#include "result/limit.hpp"
#include "result/measurement.hpp"

namespace kernelgate::internal {

/// The work or host calls behind a broken limit, a line for each, with where they came from.
std::vector<std::string> ListOffenders(const Limit& limit, const Measurement& measurement);

}  // namespace kernelgate::internal
