#pragma once

__device__ inline float Root(float x) { return __fsqrt_rn(x); }

__device__ inline void Implementation(const float* in, float* out) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  const float x = in[i];
  const float y = __sinf(x);  // implementation
  out[i] = y;
}
