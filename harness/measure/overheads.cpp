#include "measure/overheads.hpp"

#include <algorithm>

namespace kernelgate::internal {
namespace {

using namespace std::chrono_literals;

double NodesOf(const Sample& call) {
  double nodes = 0;
  for (const Work& work : call.work) nodes += static_cast<double>(work.in_graph);
  return nodes;
}

double CallsOf(const Sample& call) {
  return static_cast<double>(call.activities() + call.waits + call.allocations);
}

}  // namespace

Seconds MostBias(const Work& kernel, const Sample& call, const GpuInfo& gpu) {
  constexpr Seconds kForEachBlock = 250ns;  // On one multiprocessor; up to 70 ns were seen.
  constexpr Seconds kForEachNode = 250ns;   // Of a graph; 80 to 230 ns.
  constexpr int kFewestInGreenContext = 8;
  if (kernel.key.kind != ActivityKind::kKernel) return {};
  const double further_blocks = std::max(0.0, kernel.blocks - static_cast<double>(kernel.count));
  const int multiprocessors = call.in_other_context ? kFewestInGreenContext : gpu.multiprocessors;
  return std::min(
      kLargestBiasShare * kernel.time,
      kForEachBlock * further_blocks / multiprocessors + kForEachNode * kernel.in_graph);
}

Seconds MostDelay(const Sample& call) {
  return kMostDelayOfCall * CallsOf(call) + kMostDelayOfThread * call.new_threads;
}

Seconds MostLastingGaps(const Sample& call) {
  constexpr Seconds kForEachConditionalNode = 1500ns;  // 0.8 us were seen.
  return kForEachConditionalNode * call.conditional_nodes;
}

Seconds MostLastingDelay(const Sample& call) {
  // Waiting for every context costs us more than one cudaDeviceSynchronize.
  constexpr Seconds kForOurWait = 4us;
  constexpr Seconds kForEachCall = 2500ns;  // 0.5 to 1.7 us, and our callbacks.
  constexpr Seconds kForEachNode = 750ns;   // 0.25 to 0.67 us.
  const double nodes = NodesOf(call);
  return kForOurWait + kForEachCall * (CallsOf(call) - nodes) + kForEachNode * nodes +
         MostLastingGaps(call) + kMostDelayOfThread * call.new_threads;
}

Seconds MostAroundHeldCall(const Sample& call) {
  constexpr Seconds kToStartAndEnd = 3us;
  constexpr Seconds kForEachNode = 25ns;  // 10 ns were seen.
  return kToStartAndEnd + kForEachNode * NodesOf(call);
}

}  // namespace kernelgate::internal
