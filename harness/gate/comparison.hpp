#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <utility>

#include "gate/policy.hpp"

namespace kernelgate::internal {

/// Which of the baseline's rows must be there again.
struct Scope {
  enum class Of : std::uint8_t { kOwnExecutables, kAllExecutables, kOldProgram };

  Of of;
  /// The machine's GPUs, for a report in which no row names one. Empty where they are unknown.
  std::set<std::string> gpus = {};
  /// The executable and name that the command's own row has, if the command gets one.
  std::pair<std::string, std::string> row_of_command = {};
  /// The command's hash. Rows that carry it are expected, whatever their executable.
  std::string command = {};

  Design design() const {
    return of == Of::kOldProgram       ? Design::kInTurns
           : of == Of::kOwnExecutables ? Design::kAgainstStored
                                       : Design::kAllStored;
  }
};

/// Pairs the rows of a report with those of its baseline, and adds the changes to it.
void CompareWithBaseline(const Report& baseline, const Policy& policy, const Scope& scope,
                         Report& report);

}  // namespace kernelgate::internal
