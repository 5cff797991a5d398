#pragma once

#include <string>
#include <vector>

#include "gate/judge.hpp"
#include "result/report.hpp"

namespace kernelgate::internal {

/// Everything that an executable could run, whatever its filter chose.
struct Catalogue {
  /// Each test may add rows, named TEST/NAME, once it runs.
  enum class Of : std::uint8_t { kBenchmarks, kTests, kProgram, kResults };

  std::vector<std::string> names;
  bool any_on_gpu = false;
  Of of = Of::kBenchmarks;
};

bool IsAboutUnmatchedRule(const std::string& warning);

/// Adds to the report the limits from flags and files that could not do their job.
void ReportUnusedLimits(const Gate& gate, const Catalogue& catalogue, Report& report);

}  // namespace kernelgate::internal
