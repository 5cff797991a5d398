#pragma once

// The entries into the NVTX ranges that `kernelgate run --ranges` asks for.

#include <cstdint>
#include <string>
#include <vector>

#include "trace/records.hpp"

namespace kernelgate::internal {

/// The globs, one on each line. A range may open before CUDA starts and orders are read.
inline constexpr const char* kRangesVariable = "KERNELGATE_RUN_RANGES";

bool WatchesRanges();

enum class RangeScope : std::uint8_t { kThread, kProcess };

/// Returns its id, or 0 for a range that is not watched.
std::uint64_t BeginEntry(const std::string& name, RangeScope scope);
void EndEntry(std::uint64_t id);

/// The entries that this thread's calls belong to just now. A thread that is in none of its own
/// works for the other threads' entries, as that of an autograd engine does.
EntryIds OpenEntries();

/// Their times are on the RawClock. `at_end` ends those that are open.
std::vector<RangeEntry> TakeEndedEntries(bool at_end);

}  // namespace kernelgate::internal
