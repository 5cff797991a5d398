#pragma once

#include <iosfwd>

#include "measure/gpu.hpp"
#include "session/settings.hpp"

namespace kernelgate::internal {

/// Checks whether this machine can measure, prints a line for each check and returns the verdict.
Verdict RunDoctor(Gpu& gpu, const Settings& settings, std::ostream& out);

}  // namespace kernelgate::internal
