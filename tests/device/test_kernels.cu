#include <cuda.h>
#include <dlfcn.h>

#include "tests/device/test_kernels.hpp"

namespace test_kernels {

using samples::Check;

__global__ void too_wide() {}
__global__ void from_driver() {}
__global__ void wild_write(int* nowhere) { *nowhere = 1; }

__global__ void loop_body(cudaGraphConditionalHandle condition, float* counter, int rounds) {
  const bool again = ++*counter < static_cast<float>(rounds);
  if (!again) *counter = 0;
  cudaGraphSetConditional(condition, again ? 1 : 0);
}

extern "C" __global__ void memcpy_by_hand() {}

__global__ void spill(float* out, unsigned pick) {
  float table[256];
  for (unsigned i = 0; i < 256; ++i) table[(i * pick + threadIdx.x) % 256] = out[i];
  *out = table[pick];
}

__global__ void dependent() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
  for (const long long end = clock64() + 100'000; clock64() < end;) {
  }
}

void LaunchDependent(cudaStream_t stream) {
  cudaLaunchAttribute attribute{};
  attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  attribute.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{dim3(1), dim3(32), 0, stream, &attribute, 1};
  Check(cudaLaunchKernelEx(&config, dependent));
}

__global__ void chase(float* data, int hops, bool pin) {
  float value = 0;
  for (int i = 0; i < hops; ++i) {
    const float* const next = data + 1024 * i + static_cast<int>(value);
#if __CUDA_ARCH__ >= 800
    if (pin) {
      asm volatile(
          "{ .reg .b64 policy; createpolicy.fractional.L2::evict_last.b64 policy, 1.0;"
          "ld.global.L2::cache_hint.f32 %0, [%1], policy; }"
          : "=f"(value)
          : "l"(next));
      continue;
    }
#endif
    value = *next;
  }
  *data = value;
}

namespace {
__global__ void hidden() {}
}  // namespace

void UseLocalMemory(float* out, cudaStream_t stream) { spill<<<1, 32, 0, stream>>>(out, 3); }

void LaunchAnonymous(cudaStream_t stream) { hidden<<<dim3(2, 3), 64, 512, stream>>>(); }

void LaunchTooWide() { too_wide<<<1, 2048>>>(); }

void Fault() { wild_write<<<1, 1>>>(reinterpret_cast<int*>(8)); }

void Chase(float* data, int hops, bool pin) { chase<<<1, 1>>>(data, hops, pin); }

void* DriverFunction(const char* name) { return dlsym(dlopen("libcuda.so.1", RTLD_NOW), name); }

void LaunchThroughDriver() {
  static const auto launch =
      reinterpret_cast<decltype(&cuLaunchKernel)>(DriverFunction("cuLaunchKernel"));
  cudaFunction_t function = nullptr;
  Check(cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(from_driver)));
  Check(
      static_cast<cudaError_t>(launch(function, 1, 1, 1, 32, 1, 1, 0, nullptr, nullptr, nullptr)));
}

samples::GraphExec MakeWhileGraph(float* counter, int rounds) {
  cudaGraph_t graph = nullptr;
  Check(cudaGraphCreate(&graph, 0));
  const samples::Owner<cudaGraph_t, cudaGraphDestroy> owner(graph);
  cudaGraphConditionalHandle condition = 0;
  Check(cudaGraphConditionalHandleCreate(&condition, graph, 1, cudaGraphCondAssignDefault));
  cudaGraphNodeParams loop = {};
  loop.type = cudaGraphNodeTypeConditional;
  loop.conditional.handle = condition;
  loop.conditional.type = cudaGraphCondTypeWhile;
  loop.conditional.size = 1;
  cudaGraphNode_t node = nullptr;
#if CUDART_VERSION >= 13000
  Check(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop));
#else
  Check(cudaGraphAddNode(&node, graph, nullptr, 0, &loop));
#endif
  void* arguments[] = {&condition, &counter, &rounds};
  const cudaKernelNodeParams kernel = {
      reinterpret_cast<void*>(loop_body), dim3(1), dim3(1), 0, arguments, nullptr};
  Check(cudaGraphAddKernelNode(&node, loop.conditional.phGraph_out[0], nullptr, 0, &kernel));
  cudaGraphExec_t executable = nullptr;
  Check(cudaGraphInstantiate(&executable, graph, 0));
  return samples::GraphExec(executable);
}

}  // namespace test_kernels
