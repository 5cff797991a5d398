#pragma once

#include <optional>

#include "command/run.hpp"
#include "gate/policy.hpp"

namespace kernelgate::internal {

struct GatedRun {
  RunRequest request;
  Policy policy;
  std::optional<int> runs;
  std::optional<std::filesystem::path> baseline;
  bool update_baseline = false;
  std::optional<std::string> against;
  /// A checkout that stands in for the working tree. Like the old side, it is only compared.
  std::optional<std::filesystem::path> checkout;
  bool explains_regressions = true;
};

/// Runs the program, holds it against a baseline or an old program where one is named, and runs
/// the suspects again until each is cleared or confirmed. Throws Error.
Report RunGated(const GatedRun& run, Gpu& gpu, const Settings& settings);

}  // namespace kernelgate::internal
