// Machine code for the tests of LoadedCode. It is compiled twice, with two sizes of TABLE.

#include <alloca.h>

__device__ __noinline__ int Fibonacci(int n) {
  return n < 2 ? n : Fibonacci(n - 1) + Fibonacci(n - 2);
}

__device__ __noinline__ int LookUp(const int* data) {
  volatile int table[TABLE];
  for (int i = 0; i < TABLE; ++i) table[i] = data[i];
  return table[data[0] % TABLE];
}

extern "C" {

__global__ void plain(int* data) { *data = 1; }

// It calls a routine of the compiler's.
__global__ void divides(float* data) { data[threadIdx.x] = data[0] / data[threadIdx.x]; }

__global__ void tuned(int* data) { *data = LookUp(data); }

__global__ void recursive(int* data) { *data = Fibonacci(*data); }

__global__ void grows(int* data) {
  int* const table = static_cast<int*>(alloca(data[0] * sizeof(int)));
  for (int i = 0; i < data[0]; ++i) table[i] = data[i];
  *data = table[data[1]];
}

__global__ void starter(cudaGraphExec_t graph) {
  cudaGraphLaunch(graph, cudaStreamGraphTailLaunch);
}
}
