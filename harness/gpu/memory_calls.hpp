#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string_view>
#include <vector>

#include "gpu/driver.hpp"

namespace kernelgate::internal {

/// Enters the driver's allocations and frees in the process's ledger. Any thread may call it.
class MemoryCalls {
 public:
  explicit MemoryCalls(const Driver& driver) : driver_(driver) {}

  /// Whether it needs to see a function of the driver's.
  static bool Follows(std::string_view function);

  /// Frees count before they happen, as another thread may get the address at once.
  void OnEnter(std::string_view function, const void* parameters);
  void OnSuccess(std::string_view function, const void* parameters);

  /// An executable graph does not show its nodes, so each is looked at as it is made.
  void NoteGraph(CUgraphExec executable, CUgraph graph);

 private:
  // Physical memory lasts until its handle is released and all its mappings are gone.
  struct Physical {
    int references = 1;
    std::uint64_t address;  // In the ledger.
  };
  struct GraphStep {
    std::uint64_t address;
    std::uint64_t bytes;  // None for a free.
  };

  void OnVirtualMemory(std::string_view name, const void* parameters);
  void Unreference(std::uint64_t handle);
  void AddSteps(CUgraph graph, std::vector<GraphStep>& steps) const;
  void OnGraphLaunch(CUgraphExec executable);

  const Driver& driver_;
  std::mutex mutex_;
  std::map<std::uint64_t, Physical> physical_;       // By handle.
  std::map<std::uint64_t, std::uint64_t> mappings_;  // The handle at each address.
  std::map<CUgraphExec, std::vector<GraphStep>> graphs_;
};

}  // namespace kernelgate::internal
