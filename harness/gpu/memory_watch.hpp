#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "trace/memory_ledger.hpp"
#include "trace/memory_use.hpp"

namespace kernelgate::internal {

/// Follows the device memory of the calls of one body, test, range or process.
class MemoryWatch {
 public:
  enum class Of : std::uint8_t { kCalls, kLoops, kRange, kTest, kProcess };

  explicit MemoryWatch(Of of);
  MemoryWatch(const MemoryWatch&) = delete;
  MemoryWatch& operator=(const MemoryWatch&) = delete;
  ~MemoryWatch();

  /// Calls may overlap, and then count as one. The first names its allocations' callers anyway.
  void Enter(bool names_callers);
  void Leave();
  /// Notes what is left after a call, or after a loop of so many.
  void EndCall(std::int64_t calls = 1);

  /// Throws where the calls leak so much that more of them could exhaust the GPU.
  void StopLargeLeak(const std::function<std::uint64_t()>& free_bytes);

  MemoryUse Finish();

 private:
  struct Level {
    std::uint64_t bytes;
    std::int64_t calls;  // So far.
    std::uint64_t last_order;
  };

  void CollectGarbage();
  std::uint64_t LeakOfLaterCalls() const;
  std::vector<Allocation> HeldSinceFirstCall() const;

  Of of_;
  MemoryLedger::AccountId account_;
  std::uint64_t unknowns_before_;
  std::string unknown_because_;
  int depth_ = 0;
  bool was_naming_ = false;
  std::vector<Level> levels_;
  std::size_t rises_ = 0;
  std::size_t rises_in_a_row_ = 0;
};

}  // namespace kernelgate::internal
