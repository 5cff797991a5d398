#include "gpu/untraced_graphs.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/text.hpp"

namespace kernelgate::internal {
namespace {

bool HasNode(const Driver& driver, CUgraph graph, std::initializer_list<int> types) {
  std::size_t count = 0;
  if (driver.cuGraphGetNodes(graph, nullptr, &count) != CUDA_SUCCESS) return true;
  std::vector<CUgraphNode> nodes(count);
  if (count > 0 && driver.cuGraphGetNodes(graph, nodes.data(), &count) != CUDA_SUCCESS) return true;
  return std::any_of(nodes.begin(), nodes.end(), [&](CUgraphNode node) {
    CUgraphNodeType type{};
    return driver.cuGraphNodeGetType(node, &type) != CUDA_SUCCESS ||
           std::count(types.begin(), types.end(), type) > 0;
  });
}

}  // namespace

bool MissesConditionalNodes(std::uint32_t cupti_version) {
  constexpr std::uint32_t kFirstWithThem = 21;     // CUDA 12.3.
  constexpr std::uint32_t kFirstToTraceThem = 26;  // CUDA 12.8.
  return cupti_version >= kFirstWithThem && cupti_version < kFirstToTraceThem;
}

// Child graphs cannot hold conditional nodes.
bool HasConditionalNode(const Driver& driver, CUgraph graph) {
  constexpr int kConditional = 13;  // Headers before CUDA 12.3 have no name for it.
  return HasNode(driver, graph, {kConditional});
}

bool MayHaveHostWork(const Driver& driver, CUgraph graph) {
  return HasNode(driver, graph,
                 {CU_GRAPH_NODE_TYPE_HOST, CU_GRAPH_NODE_TYPE_GRAPH,
                  CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT, CU_GRAPH_NODE_TYPE_BATCH_MEM_OP});
}

UntracedGraphs::UntracedGraphs(std::function<bool(CUgraph)> has_conditional_node)
    : has_conditional_node_(std::move(has_conditional_node)) {}

void UntracedGraphs::Note(std::string_view function, const void* parameters) {
  if (StartsWith(function, "cuGraphInstantiate")) {
    const auto& made = *static_cast<const Instantiation*>(parameters);
    const bool conditional = has_conditional_node_(made.graph);
    const std::lock_guard lock(mutex_);
    is_conditional_[*made.executable] = conditional;
  } else if (StartsWith(function, "cuGraphLaunch")) {
    const std::lock_guard lock(mutex_);
    const auto found = is_conditional_.find(*static_cast<const CUgraphExec*>(parameters));
    if (found == is_conditional_.end()) {
      problem_ =
          "A graph was instantiated before kernelgate started, so it may have conditional nodes, "
          "whose work this CUPTI misses. Call kernelgate::Initialize first, or use the CUPTI of "
          "CUDA 12.8 or later.";
    } else if (found->second) {
      problem_ =
          "A graph has conditional nodes, whose work this CUPTI misses. Use the CUPTI of "
          "CUDA 12.8 or later.";
    }
  }
}

std::optional<std::string> UntracedGraphs::Take() {
  const std::lock_guard lock(mutex_);
  return std::exchange(problem_, std::nullopt);
}

}  // namespace kernelgate::internal
