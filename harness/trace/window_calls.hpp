#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "trace/sample.hpp"

namespace kernelgate::internal {

/// By the id of each call, counted from the beginning of its window since ids wrap.
using ByCall = std::map<std::uint32_t, Launched>;

/// Whether the call with this id was made in the window.
bool Holds(const Window& window, std::uint32_t id);

void Gather(const Launched& more, Launched& all);

/// A record without a usable id goes with the one that ran before it, or else with the first.
ByCall SortByCall(const Window& window, Launched launched);

/// The calls of a window that lie between events, and their work. Throws Error where a record may
/// be of a launch on either side.
Launched LaunchedInSpans(const Window& window, const Launched& launched,
                         const std::vector<EventSpan>& spans);

}  // namespace kernelgate::internal
