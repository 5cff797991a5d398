#pragma once

#include <optional>
#include <string>
#include <vector>

#include "command/supervisor.hpp"

namespace kernelgate::internal {

/// All that one start of a program gave.
struct Aftermath {
  Ending ending;
  std::vector<Journal> journals;  ///< Of its processes that are linked to the harness.
  std::vector<Profile> profiles;  ///< Of the others that used CUDA.
};

/// Runs a program with a mailbox of its own, and the tracer injected. Throws Error.
Aftermath LaunchTraced(Launch launch, const Orders& orders);

/// The clash with a tool that has itself loaded into every CUDA program, if there is one.
std::optional<std::string> InjectedTool();

}  // namespace kernelgate::internal
