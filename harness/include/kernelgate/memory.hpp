#pragma once

#include <cstddef>

namespace kernelgate {

/// A pool of device memory calls these, on any thread, for peak_bytes and leaked_bytes to count
/// what it hands out in place of what it takes from CUDA. Call OnFree before the block can be
/// reused. Outside a measurement they do next to nothing.
void OnAllocate(const void* pointer, std::size_t bytes);
void OnFree(const void* pointer);

}  // namespace kernelgate
