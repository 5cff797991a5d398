#pragma once

#include "kernels/support.hpp"

namespace samples {

/// Allocates its own scratch memory, and waits for the stream.
void ThrustSort(float* keys, std::size_t n, cudaStream_t stream);

/// The running sums of `in`, by CUB. `scratch` needs a float for every 64 of them, and 1,024 more.
void CubScan(const float* in, float* out, int n, const DeviceFloats& scratch);

}  // namespace samples
