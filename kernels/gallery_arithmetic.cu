#include "kernels/gallery.hpp"

namespace samples {
namespace arithmetic {

constexpr unsigned kThreads = 1U << 22U;
constexpr unsigned kBlock = 256;
constexpr int kSteps = 256;

// A constant without an f is a double, and so makes each step one.
template <typename Constant>
__device__ float Decay(float x) {
  for (int step = 0; step < kSteps; ++step)
    x = static_cast<float>(x * Constant(0.99) + Constant(0.1));
  return x;
}

__global__ void decay_without_f(const float* in, float* out) {
  const unsigned i = blockIdx.x * kBlock + threadIdx.x;
  out[i] = Decay<double>(in[i]);
}

__global__ void decay_with_f(const float* in, float* out) {
  const unsigned i = blockIdx.x * kBlock + threadIdx.x;
  out[i] = Decay<float>(in[i]);
}

// Sums the powers of a number: each by an exponential, or from the one before.
template <bool kByProducts>
__global__ void sum_powers(const float* in, float* out) {
  const unsigned i = blockIdx.x * kBlock + threadIdx.x;
  const float rate = -in[i] / 64;
  const float base = __expf(rate);
  float power = 1;
  float sum = 0;
#pragma unroll
  for (int step = 0; step < kSteps; ++step) {
    sum += kByProducts ? power : __expf(rate * static_cast<float>(step));
    power *= base;
  }
  out[i] = sum;
}

// Every eighth value needs a long loop. Either each warp has four of those, or some warps have all.
template <bool kSorted>
__global__ void refine_some(const float* in, float* out) {
  const unsigned place = kSorted ? threadIdx.x % 32 * 8 + threadIdx.x / 32 : threadIdx.x;
  const unsigned i = blockIdx.x * kBlock + place;
  float x = in[i];
  if (i % 8 == 0) {
    for (int step = 0; step < 8 * kSteps; ++step) x = x * 0.99F + 0.1F;
  }
  out[i] = x;
}

template <void (*Kernel)(const float*, float*)>
void Launch(const float* in, float* out) {
  Kernel<<<kThreads / kBlock, kBlock>>>(in, out);
}

}  // namespace arithmetic

std::vector<Exhibit> ArithmeticExhibits() {
  using namespace arithmetic;
  return {{"DoublePrecision", "double precision", Launch<decay_without_f>, Launch<decay_with_f>},
          {"SlowPipe", "slow pipe", Launch<sum_powers<false>>, Launch<sum_powers<true>>},
          {"Divergence", "divergence", Launch<refine_some<false>>, Launch<refine_some<true>>}};
}

}  // namespace samples
