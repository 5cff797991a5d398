// Kernels for the tests of `kernelgate code`. CHANGED plants one flaw in each of the first four.

#ifdef CHANGED
#define RESTRICT
constexpr double kFactor = 0.1;
#else
#define RESTRICT __restrict__
constexpr float kFactor = 0.1F;
#endif

__global__ void spill(float* data, int pick) {
  float table[64];
  for (int i = 0; i < 64; ++i) table[i] = data[i * 32 + threadIdx.x];
#ifdef CHANGED
  for (int i = 0; i < 64; ++i) table[(i * pick) & 63] += 1;
#endif
  data[threadIdx.x] = table[3] + table[40];
}

__device__ __noinline__ float Scaled(float value) { return value * kFactor; }

__global__ void precise(float* data) { data[threadIdx.x] = Scaled(data[threadIdx.x]); }

__global__ void wide(float* out, const float* in) {
#ifdef CHANGED
  const float* const at = in + 4 * threadIdx.x;
  const float4 four = {at[0], at[1], at[2], at[3]};
#else
  const float4 four = reinterpret_cast<const float4*>(in)[threadIdx.x];
#endif
  out[threadIdx.x] = four.x + four.y + four.z + four.w;
}

__global__ void aliased(float* RESTRICT out, const float* RESTRICT in) {
  out[threadIdx.x] = in[threadIdx.x];
  out[threadIdx.x + 32] = in[threadIdx.x + 1];
}

// The fake GPU's benchmarks launch a kernel of this name.
extern "C" __global__ void tuned(float* data) { data[threadIdx.x] += 1; }

namespace {
__global__ void hidden(float* data) {
  __shared__ float tile[64];
  tile[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = tile[63 - threadIdx.x];
}
}  // namespace

void LaunchHidden(float* data) { hidden<<<1, 64>>>(data); }
