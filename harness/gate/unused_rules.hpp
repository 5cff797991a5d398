#pragma once

#include <set>
#include <string>
#include <vector>

#include "gate/judge.hpp"

namespace kernelgate::internal {

/// What a gate could have applied to, besides the rows of a report.
struct Catalogue {
  enum class Of : std::uint8_t { kBenchmarks, kTests, kProgram, kResults };

  Of of;
  bool any_on_gpu;
  std::vector<std::string> not_run = {};
  /// Those of `not_run` that could have added rows named CASE/NAME.
  std::vector<std::string> possible_parents = {};
  std::set<std::string> gpus = {};
  bool is_partial = false;  ///< The user has said that rows may be missing.
};

/// Adds a notice for each limit, rule and glob of the gate that can have had no effect.
void ReportUnusedRules(const Gate& gate, const Catalogue& catalogue, Report& report);

}  // namespace kernelgate::internal
