#pragma once

namespace kernelgate::internal {

/// For a test that our CMake functions added on a machine with several GPUs: leaves only the GPU
/// that CTest assigned visible, and waits until no other such test has it. Call it before CUDA
/// starts. Throws Error.
void ClaimCTestGpu();

}  // namespace kernelgate::internal
