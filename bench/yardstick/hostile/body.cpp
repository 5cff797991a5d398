#include "bench/yardstick/hostile/body.hpp"

#include <chrono>
#include <thread>

namespace yardstick::hostile {
namespace {

using samples::Check;
using Graph = samples::Owner<cudaGraph_t, cudaGraphDestroy>;

constexpr std::size_t kCopyFloats = 256;
constexpr std::size_t kCopyBytes = kCopyFloats * sizeof(float);

void Stall(unsigned microseconds) {
  const auto until = std::chrono::steady_clock::now() + std::chrono::microseconds(microseconds);
  while (std::chrono::steady_clock::now() < until) {
  }
}

samples::GraphExec Instantiate(const Graph& graph, unsigned long long flags) {
  cudaGraphExec_t executable = nullptr;
  Check(cudaGraphInstantiate(&executable, graph.get(), flags));
  return samples::GraphExec(executable);
}

}  // namespace

Bench::Bench() {
  for (unsigned i = 1; i < kStreams; ++i) streams.at(i) = samples::MakeStream();
}

Body::Body(const Recipe& recipe, const Bench& bench) : recipe_(recipe), bench_(bench) {
  cudaStream_t stream = bench.capturing.get();
  for (const Step& step : recipe.steps) {
    if (step.kind == Step::Kind::kWhile) graphs_.emplace(&step, MakeWhile(step));
    if (step.kind == Step::Kind::kDeviceGraph) graphs_[&step] = MakeDeviceGraph(step);
    if (step.kind != Step::Kind::kGraph) continue;
    graphs_[&step] = samples::Capture(stream, [&] {
      Copy(step.count, stream);
      for (unsigned i = 0; i < step.count; ++i) Spin(bench.log(), step.microseconds, stream);
    });
  }
  Check(cudaMemset(bench.log(), 0, sizeof(Log)));
  Check(cudaDeviceSynchronize());
}

samples::GraphExec Body::MakeWhile(const Step& step) const {
  cudaGraph_t made = nullptr;
  Check(cudaGraphCreate(&made, 0));
  const Graph graph(made);
  cudaGraphNodeParams loop = {};
  loop.type = cudaGraphNodeTypeConditional;
  loop.conditional.type = cudaGraphCondTypeWhile;
  loop.conditional.size = 1;
  Check(cudaGraphConditionalHandleCreate(&loop.conditional.handle, made, 1,
                                         cudaGraphCondAssignDefault));
  cudaGraphNode_t node = nullptr;
#if CUDART_VERSION >= 13000
  Check(cudaGraphAddNode(&node, made, nullptr, nullptr, 0, &loop));
#else
  Check(cudaGraphAddNode(&node, made, nullptr, 0, &loop));
#endif
  cudaStream_t stream = bench_.capturing.get();
  Check(cudaStreamBeginCaptureToGraph(stream, loop.conditional.phGraph_out[0], nullptr, nullptr, 0,
                                      cudaStreamCaptureModeGlobal));
  Spin(bench_.log(), step.microseconds, stream);
  // The driver has other kernels for odd sizes.
  const std::size_t bytes = step.microseconds + 4;
  float* const near = bench_.scratch.data();
  Check(cudaMemsetAsync(near, 0, bytes, stream));
  Check(cudaMemcpyAsync(near + kCopyFloats, near, bytes, cudaMemcpyDefault, stream));
  EndRound(bench_.log(), static_cast<unsigned>(graphs_.size()), loop.conditional.handle, step.count,
           stream);
  Check(cudaStreamEndCapture(stream, nullptr));
  return Instantiate(graph, 0);
}

samples::GraphExec Body::MakeDeviceGraph(const Step& step) {
  cudaStream_t stream = bench_.capturing.get();
  const auto capture = [&](const auto& queue) {
    cudaGraph_t graph = nullptr;
    Check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    queue();
    Check(cudaStreamEndCapture(stream, &graph));
    return Instantiate(Graph(graph), cudaGraphInstantiateFlagDeviceLaunch);
  };
  cudaGraphExec_t inner =
      launched_by_device_
          .emplace_back(capture([&] { Spin(bench_.log(), step.microseconds, stream); }))
          .get();
  Check(cudaGraphUpload(inner, stream));
  return capture([&] { Starter(bench_.log(), inner, stream); });
}

void Body::Copy(unsigned direction, cudaStream_t stream) const {
  float* const near = bench_.scratch.data();
  float* const far = direction % 3 == 0 ? near + kCopyFloats : bench_.pinned.get();
  Check(direction % 3 == 1 ? cudaMemcpyAsync(near, far, kCopyBytes, cudaMemcpyDefault, stream)
                           : cudaMemcpyAsync(far, near, kCopyBytes, cudaMemcpyDefault, stream));
}

void Body::Do(const Step& step) {
  using Kind = Step::Kind;
  Log* const log = bench_.log();
  cudaStream_t stream = bench_.stream(step.stream);
  const auto spins = [&](cudaStream_t on) {
    for (unsigned i = 0; i < step.count; ++i) Spin(log, step.microseconds, on);
  };
  switch (step.kind) {
    case Kind::kKernels:
      return spins(stream);
    case Kind::kWide:
      return Wide(log, 1000 * step.microseconds, stream);
    case Kind::kCopy:
      return Copy(step.count, stream);
    case Kind::kReadBack:
      return Check(
          cudaMemcpy(bench_.pinned.get(), bench_.scratch.data(), kCopyBytes, cudaMemcpyDefault));
    case Kind::kMemset:
      return Check(cudaMemsetAsync(bench_.scratch.data(), 0, kCopyBytes, stream));
    case Kind::kStall:
      return Stall(2 * step.microseconds);
    case Kind::kWait:
      return Check(cudaStreamSynchronize(stream));
    case Kind::kThreads: {
      std::array<std::thread, kThreads> threads;
      for (unsigned i = 0; i < kThreads; ++i)
        threads.at(i) = std::thread(spins, bench_.stream(i % kStreams));
      for (std::thread& thread : threads) thread.join();
      return;
    }
    case Kind::kDependent:
      for (unsigned i = 0; i < step.count; ++i) Dependent(log, step.microseconds, stream);
      return;
    case Kind::kCycle: {
      const unsigned size = step.microseconds * (1 + calls_ / (step.period() / 2) % 2);
      return step.count > 2 ? Wide(log, 1000 * size, stream) : Spin(log, size, stream);
    }
    case Kind::kRare:
      return Spin(log, step.microseconds * (calls_ % step.period() == 0 ? 20 : 1), stream);
    case Kind::kChild:
      return Parent(log, step.microseconds, stream);
    case Kind::kGraph:
    case Kind::kWhile:
    case Kind::kDeviceGraph:
      return Check(cudaGraphLaunch(graphs_.at(&step).get(), stream));
  }
}

void Body::operator()() {
  ++calls_;
  for (const Step& step : recipe_.steps) Do(step);
}

}  // namespace yardstick::hostile
