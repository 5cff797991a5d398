#pragma once

#include <iosfwd>
#include <optional>
#include <string>

#include "measure/gpu.hpp"
#include "session/settings.hpp"

namespace kernelgate::internal {

/// Prints the hardware counters that match the glob, of a named chip or else of the device.
/// Skips where it needs a GPU and has none. Throws Error.
Verdict ListCounters(const std::string& glob, const std::optional<std::string>& chip, Gpu& gpu,
                     const Settings& settings, std::ostream& out);

}  // namespace kernelgate::internal
