// The program of docs/tutorial.md: a transpose, from naive to fast.

#include <kernelgate/benchmark.hpp>
#include <vector>

constexpr int kTile = 32;
constexpr int kRows = 8;  // Of threads in a block.

__global__ void naive(const float* in, float* out, int n) {
  const int x = blockIdx.x * kTile + threadIdx.x;
  const int y = blockIdx.y * kTile + threadIdx.y;
  for (int i = 0; i < kTile; i += kRows) out[x * n + y + i] = in[(y + i) * n + x];
}

template <int kPadding>
__global__ void tiled(const float* in, float* out, int n) {
  __shared__ float tile[kTile][kTile + kPadding];
  const int left = blockIdx.x * kTile;
  const int top = blockIdx.y * kTile;
  const int x = threadIdx.x;
  const int y = threadIdx.y;
  for (int i = 0; i < kTile; i += kRows) tile[y + i][x] = in[(top + y + i) * n + left + x];
  __syncthreads();
  for (int i = 0; i < kTile; i += kRows) out[(left + y + i) * n + top + x] = tile[x][y + i];
}

void Transpose(benchmark::State& state, void (*kernel)(const float*, float*, int),
               kernelgate::Options options = {}) {
  const int n = state.range(0);
  const size_t bytes = sizeof(float) * n * n;
  std::vector<float> values(n * n), expected(n * n), result(n * n);
  for (int i = 0; i < n * n; ++i) expected[i % n * n + i / n] = values[i] = i;
  float *in = nullptr, *out = nullptr;
  cudaMalloc(&in, bytes);
  cudaMalloc(&out, bytes);
  cudaMemcpy(in, values.data(), bytes, cudaMemcpyHostToDevice);

  options.Bytes(2.0 * bytes)
      .Reset([&] { cudaMemset(out, 0xFF, bytes); })
      .Verify([&] {
        cudaMemcpy(result.data(), out, bytes, cudaMemcpyDeviceToHost);
        return result == expected;
      })
      .Versus("a plain copy", [&] { cudaMemcpy(out, in, bytes, cudaMemcpyDeviceToDevice); });
  kernelgate::Measure(
      state, [&] { kernel<<<dim3(n / kTile, n / kTile), dim3(kTile, kRows)>>>(in, out, n); },
      options);
  cudaFree(in);
  cudaFree(out);
}

void Sizes(kernelgate::Registration* rows) { rows->Arg(1024)->Arg(4096)->Apply(kernelgate::OnGpu); }

BENCHMARK_CAPTURE(Transpose, naive, naive)->Apply(Sizes);
BENCHMARK_CAPTURE(Transpose, tiled, tiled<0>)->Apply(Sizes);
BENCHMARK_CAPTURE(Transpose, padded, tiled<1>, kernelgate::Options().Limit("speedup >= 0.7"))
    ->Apply(Sizes);
