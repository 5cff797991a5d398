#pragma once

// The process's open NVTX ranges, and whose work they hold. Every way of measuring asks here.

#include <cstdint>
#include <string>
#include <vector>

#include "trace/memory_use.hpp"
#include "trace/records.hpp"

namespace kernelgate::internal {

/// The globs of `kernelgate run --ranges`, one on each line. A range may open before CUDA starts
/// and options are read.
inline constexpr const char* kRangesVariable = "KERNELGATE_RUN_RANGES";

bool WatchesRanges();

/// A pushed range is closed by its own thread, and a started one by any.
enum class RangeScope : std::uint8_t { kThread, kProcess };

/// Returns its id.
std::uint64_t OpenRange(std::string name, RangeScope scope);
void CloseRange(std::uint64_t id);

struct Enclosing {
  Ranges names;
  EntryIds entries;  ///< Of those that are watched.
};

/// The ranges that hold this thread's work just now. A range holds the work of every thread, such
/// as that of an autograd engine, except of one that enters a range of that name itself.
Enclosing EnclosingRanges();

/// Of all entries of a watched range, once they have ended.
MemoryUse FinishMemoryOfRange(const std::string& name);

/// Of the watched ranges. Their times are on the RawClock. `at_end` ends those that are open.
std::vector<RangeEntry> TakeEndedEntries(bool at_end);

}  // namespace kernelgate::internal
