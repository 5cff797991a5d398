#include <thrust/execution_policy.h>
#include <thrust/sort.h>

#include <cub/device/device_scan.cuh>

#include "kernels/libraries.hpp"

namespace samples {

void ThrustSort(float* keys, std::size_t n, cudaStream_t stream) {
  thrust::sort(thrust::cuda::par.on(stream), keys, keys + n);
}

void CubScan(const float* in, float* out, int n, const DeviceFloats& scratch) {
  std::size_t bytes = scratch.bytes();
  Check(cub::DeviceScan::InclusiveSum(scratch.data(), bytes, in, out, n));
}

}  // namespace samples
