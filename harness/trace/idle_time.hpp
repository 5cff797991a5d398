#pragma once

#include "trace/sample.hpp"

namespace kernelgate::internal {

/// Holds a window's records against the host's marks. Work that leaves no record shows as time in
/// which the device seems idle, though the host has nothing more to launch.
IdleTime FindIdleTime(const Window& window, const Launched& launched);

/// Sums up the times in which no activity runs, by their places.
std::map<GapPlace, Seconds> FindGaps(const Window& window, const Launched& launched);

}  // namespace kernelgate::internal
