// Machine code for the tests of LineTable. The test finds each line by the mark in its comment.

#include "tests/gpu/line_helpers.cuh"

extern "C" {

__global__ void calls_helpers(const float* in, float* out) {
  const float loaded = __ldg(in + threadIdx.x);  // toolkit
  out[threadIdx.x] = Root(loaded);               // helper
}

__global__ void calls_routines(double* x) { *x = pow(*x, x[1]) / x[2]; }

__global__ void wraps(const float* in, float* out) { Implementation(in, out); }
}
