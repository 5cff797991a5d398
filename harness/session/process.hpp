#pragma once

#include <memory>

#include "measure/gpu.hpp"

namespace kernelgate::internal {

/// CUDA's, unless UseGpu was called. Never destroyed, as CUPTI calls back until the process is
/// gone.
Gpu& ProcessGpu();

/// Puts another GPU in the place of CUDA's, before anything is measured.
void UseGpu(std::unique_ptr<Gpu> gpu);

/// `kernelgate run` may start several processes together. Each stops here, before it uses the GPU
/// or runs a case, until it has the machine to itself. `meanwhile` may start CUDA, but no context.
void AwaitTurn(const Body& meanwhile = nullptr);

/// Under `kernelgate run`, traces the whole process. The injected library finds it by this name.
extern "C" void kernelgate_trace_program();  // NOLINT(readability-identifier-naming)

/// Ends that trace, or prevents it, because the program measures its own rows.
void StopTracingProgram();

}  // namespace kernelgate::internal
