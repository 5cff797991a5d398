#pragma once

#include <cstdint>

#include "gate/regression.hpp"
#include "result/report.hpp"

namespace kernelgate::internal {

/// Which of the baseline's rows must be there again.
enum class Scope : std::uint8_t { kOwnExecutables, kEverything };

/// Pairs the rows of a report with those of its baseline, and adds the changes to it.
void CompareWithBaseline(const Report& baseline, const Policy& policy, Scope scope, Report& report);

}  // namespace kernelgate::internal
