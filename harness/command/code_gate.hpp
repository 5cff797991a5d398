#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "gate/judge.hpp"
#include "gate/policy.hpp"

namespace kernelgate::internal {

struct CodeRequest {
  std::filesystem::path path;
  std::vector<std::string> architectures;  ///< As in "sm_90". By default, all that it has.
  std::optional<std::filesystem::path> against;
  std::optional<std::filesystem::path> baseline;
  bool update_baseline = false;
};

/// A judged row for each kernel and architecture, with its change. Throws Error.
Report GateCode(const CodeRequest& request, const Gate& gate, const Policy& policy);

}  // namespace kernelgate::internal
