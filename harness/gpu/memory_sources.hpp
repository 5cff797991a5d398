#pragma once

// The process's ledger of device memory, and the pools that report to it.

#include <cstdint>
#include <string>
#include <string_view>

#include "trace/memory_ledger.hpp"

namespace kernelgate::internal {

MemoryLedger& ProcessLedger();

/// Enters an allocation that is under way, with its caller if that is wanted.
void NoteAllocation(MemoryLedger::Source source, std::uint64_t address, std::uint64_t bytes,
                    std::string_view function = "");

/// Whether allocations get their callers from now on, which takes too long for a timed call.
/// Returns what it was.
bool NameAllocations(bool on);

/// For memory whose size cannot be told. It spoils every account that is counting.
void NoteUnknownMemory(const char* reason);
/// How often that has happened, and the last reason.
std::pair<std::uint64_t, const char*> UnknownMemory();

/// What an interpreter does for its pools. Either may be null.
struct InterpreterPools {
  bool (*follow_cupy)(bool on) = nullptr;  ///< Returns whether it now does.
  void (*collect_garbage)() = nullptr;
};
InterpreterPools& Interpreter();

/// Makes the pools that are loaded report. Returns why one of them cannot, if so. A whole process
/// sees a pool grow from nothing, so it needs no reports from one that grows only on demand.
std::string FollowPools(bool is_whole_process);

/// Whether cuBLAS or the like made it for itself.
bool IsOfLibrary(const Allocation& allocation);

}  // namespace kernelgate::internal
