#include "kernels/gallery.hpp"

namespace samples {

__global__ void fill_eighths(float* out) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = static_cast<float>((i * 2654435761U) >> 29U) / 8;
}

__device__ bool found_difference;

__global__ void find_difference(const float* a, const float* b) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (!(fabsf(a[i] - b[i]) <= 1e-3F * fabsf(b[i]))) found_difference = true;
}

DeviceFloats ExhibitInput() {
  DeviceFloats input(kExhibitSize);
  fill_eighths<<<kExhibitSize / 256, 256>>>(input.data());
  return input;
}

bool AreClose(const float* a, const float* b) {
  bool differs = false;
  Check(cudaMemcpyToSymbol(found_difference, &differs, sizeof differs));
  find_difference<<<kExhibitSize / 256, 256>>>(a, b);
  Check(cudaMemcpyFromSymbol(&differs, found_difference, sizeof differs));
  return !differs;
}

}  // namespace samples
