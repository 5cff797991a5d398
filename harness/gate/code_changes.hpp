#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "gate/policy.hpp"

namespace kernelgate::internal {

/// The places of one kernel in the old list and the new one. It may be in only one.
struct CodePair {
  std::optional<std::size_t> before;
  std::optional<std::size_t> after;
};

/// Pairs kernels of one architecture and name, and then lone instances of one template.
std::vector<CodePair> PairCode(const std::vector<MachineCode>& before,
                               const std::vector<MachineCode>& after);

/// What a reviewer can act on, the gravest first. Empty for the same code.
std::vector<std::string> DescribeCodeChange(const MachineCode& before, const MachineCode& after);

bool HasCode(const Report& report);

/// Holds the rows of machine code against those of the baseline, and adds the changes.
void CompareCode(const Report& baseline, const Policy& policy, Report& report);

}  // namespace kernelgate::internal
