#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>

namespace kernelgate::internal {

/// Before CUDA 12.8, CUPTI records nothing from the body of a conditional node, so such a graph
/// would just look faster. Once a process has made a condition, any of its graphs may hold one.
class UntracedGraphs {
 public:
  explicit UntracedGraphs(std::uint32_t cupti_version);

  /// Whether CUDA has conditional nodes that this CUPTI misses.
  bool possible() const { return possible_; }

  /// Called from CUPTI's callback, on any thread, as a function of CUDA returns.
  void Note(const char* function);

  /// The problem and its next step, if there was such a launch since the last time of asking.
  std::optional<std::string> Take();

 private:
  const bool possible_;
  std::atomic<bool> has_condition_ = false;
  std::atomic<bool> launched_ = false;
};

}  // namespace kernelgate::internal
