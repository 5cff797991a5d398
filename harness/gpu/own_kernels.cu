// The harness's own kernels. Attribution knows them by the start of their names.

#include <cstdint>

namespace {

__device__ std::uint64_t Nanoseconds() {
  std::uint64_t now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

}  // namespace

extern "C" __global__ void kernelgate_empty() {}

// Waits, and writes the SM clock in hertz and its longest pause in seconds. It starts and ends on a
// tick of the timer, which is a microsecond long on some GPUs.
extern "C" __global__ void kernelgate_spin(std::uint64_t nanoseconds, double* found) {
  const std::uint64_t entered = Nanoseconds();
  std::uint64_t start = entered;
  while (start == entered) start = Nanoseconds();
  const long long first_cycle = clock64();
  std::uint64_t now = start;
  std::uint64_t pause = 0;
  while (now - start < nanoseconds) {
    const std::uint64_t before = now;
    now = Nanoseconds();
    pause = max(pause, now - before);
  }
  found[0] = 1e9 * static_cast<double>(clock64() - first_cycle) / static_cast<double>(now - start);
  found[1] = 1e-9 * static_cast<double>(pause);
}

// Waits until the host has counted up to `ticket`, but at most for so many nanoseconds.
extern "C" __global__ void kernelgate_hold(const volatile std::uint64_t* released,
                                           std::uint64_t ticket, std::uint64_t most) {
  constexpr std::uint64_t kToFetchCommands = 3000;  // That the host queued just before it counted.
  const std::uint64_t start = Nanoseconds();
  while (*released < ticket && Nanoseconds() - start < most) {
  }
  const std::uint64_t end = Nanoseconds() + kToFetchCommands;
  while (Nanoseconds() < end) {
  }
}

// Reading leaves clean lines in L2. A memset would leave dirty ones for the body to write back.
extern "C" __global__ void kernelgate_flush(uint4* data, std::uint64_t count, bool never) {
  unsigned bits = 0;
  const std::uint64_t stride = std::uint64_t{gridDim.x} * blockDim.x;
  for (std::uint64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += stride) {
    const uint4 value = __ldcg(data + i);
    bits ^= value.x ^ value.y ^ value.z ^ value.w;
  }
  // Keeps the loads from being optimised away.
  if (bits == 1 && never) data->x = bits;
}

// Lines that a kernel has pinned in L2 give way only to other pinned ones. So these two pin so many
// lines of ours, and then make them ordinary. They need compute capability 8.0.
extern "C" __global__ void kernelgate_pin(uint4* data, std::uint64_t lines, bool never) {
#if __CUDA_ARCH__ >= 800
  unsigned bits = 0;
  const std::uint64_t stride = std::uint64_t{gridDim.x} * blockDim.x;
  for (std::uint64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < lines; i += stride) {
    unsigned value;
    asm volatile(
        "{ .reg .b64 policy; createpolicy.fractional.L2::evict_last.b64 policy, 1.0;"
        "ld.global.L2::cache_hint.u32 %0, [%1], policy; }"
        : "=r"(value)
        : "l"(data + 8 * i));
    bits ^= value;
  }
  if (bits == 1 && never) data->x = bits;
#endif
}

extern "C" __global__ void kernelgate_unpin(uint4* data, std::uint64_t lines) {
#if __CUDA_ARCH__ >= 800
  const std::uint64_t stride = std::uint64_t{gridDim.x} * blockDim.x;
  for (std::uint64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < lines; i += stride)
    asm volatile("applypriority.global.L2::evict_normal [%0], 128;" ::"l"(data + 8 * i));
#endif
}
