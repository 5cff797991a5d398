#include "bench/yardstick/hostile/kernels.hpp"

namespace yardstick::hostile {

__device__ std::uint64_t Now() {
  std::uint64_t now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

// Claims its places first, so that the wait for memory lies between the two stamps.
template <typename Work>
__device__ void Stamped(Log* log, const Work& work) {
  const std::uint64_t start = Now();
  const unsigned place = atomicAdd(&log->used, 2);
  log->stamps[place % Log::kSize] = {start, true};
  work(start);
  log->stamps[(place + 1) % Log::kSize] = {Now(), false};
}

__device__ void WaitFrom(std::uint64_t start, unsigned microseconds) {
  while (Now() - start < 1000ULL * microseconds) {
  }
}

__global__ void spin(Log* log, unsigned microseconds) {
  Stamped(log, [=](std::uint64_t start) { WaitFrom(start, microseconds); });
}

__global__ void wide(Log* log) {
  if (threadIdx.x != 0 || (blockIdx.x != 0 && blockIdx.x != gridDim.x - 1)) return;
  const std::uint64_t entered = Now();
  const unsigned place = atomicAdd(&log->used, 1) % Log::kSize;
  log->stamps[place].is_start = blockIdx.x == 0;
  __threadfence();
  log->stamps[place].nanoseconds = blockIdx.x == 0 ? entered : Now();
}

__global__ void dependent(Log* log, unsigned microseconds) {
  Stamped(log, [=](std::uint64_t /*start*/) {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
    WaitFrom(Now(), microseconds);
  });
}

__global__ void parent(Log* log, unsigned microseconds) {
  Stamped(log, [=](std::uint64_t /*start*/) {
    spin<<<1, 1, 0, cudaStreamFireAndForget>>>(log, microseconds);
  });
}

__global__ void starter(Log* log, cudaGraphExec_t graph) {
  Stamped(log,
          [=](std::uint64_t /*start*/) { cudaGraphLaunch(graph, cudaStreamGraphFireAndForget); });
}

__global__ void end_round(Log* log, unsigned loop, cudaGraphConditionalHandle condition,
                          unsigned rounds) {
  Stamped(log, [=](std::uint64_t /*start*/) {
    log->rounds[loop] = (log->rounds[loop] + 1) % rounds;
    cudaGraphSetConditional(condition, log->rounds[loop] != 0 ? 1 : 0);
  });
}

void Spin(Log* log, unsigned microseconds, cudaStream_t stream) {
  spin<<<1, 1, 0, stream>>>(log, microseconds);
}

void Wide(Log* log, unsigned blocks, cudaStream_t stream) {
  wide<<<blocks, 1024, 0, stream>>>(log);
}

void Dependent(Log* log, unsigned microseconds, cudaStream_t stream) {
  cudaLaunchAttribute attribute{};
  attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  attribute.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{dim3(1), dim3(1), 0, stream, &attribute, 1};
  samples::Check(cudaLaunchKernelEx(&config, dependent, log, microseconds));
}

void Parent(Log* log, unsigned microseconds, cudaStream_t stream) {
  parent<<<1, 1, 0, stream>>>(log, microseconds);
}

void Starter(Log* log, cudaGraphExec_t graph, cudaStream_t stream) {
  starter<<<1, 1, 0, stream>>>(log, graph);
}

void EndRound(Log* log, unsigned loop, unsigned long long condition, unsigned rounds,
              cudaStream_t stream) {
  end_round<<<1, 1, 0, stream>>>(log, loop, condition, rounds);
}

}  // namespace yardstick::hostile
