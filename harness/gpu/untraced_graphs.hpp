#pragma once

#include <cuda.h>

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "gpu/driver.hpp"

namespace kernelgate::internal {

/// Whether CUDA has conditional nodes whose bodies this CUPTI does not record.
bool MissesConditionalNodes(std::uint32_t cupti_version);

/// How the parameters of every variant of cuGraphInstantiate begin.
struct Instantiation {
  CUgraphExec* executable;
  CUgraph graph;
};

// These two are true also where the driver will not say.
bool HasConditionalNode(const Driver& driver, CUgraph graph);
/// Whether a node may wait for the host, or for another process.
bool MayHaveHostWork(const Driver& driver, CUgraph graph);

/// Keeps launches of graphs that such a CUPTI may trace only in part, and that would just look
/// faster. An executable graph does not show its nodes, so each is looked at as it is made.
class UntracedGraphs {
 public:
  explicit UntracedGraphs(std::function<bool(CUgraph)> has_conditional_node);

  /// Called from CUPTI's callback, on any thread, as a function of CUDA succeeds.
  void Note(std::string_view function, const void* parameters);

  /// The problem and its next step, if there was such a launch since the last time of asking.
  std::optional<std::string> Take();

 private:
  const std::function<bool(CUgraph)> has_conditional_node_;
  std::mutex mutex_;
  std::map<CUgraphExec, bool> is_conditional_;
  std::optional<std::string> problem_;
};

}  // namespace kernelgate::internal
