#pragma once

#include <functional>

#include "kernelgate/memory.hpp"
#include "kernelgate/options.hpp"
#include "kernelgate/result.hpp"

namespace kernelgate {

/// Takes the --gpu_* flags, and those of the linked framework, out of the command line. Call it
/// first in main, before any CUDA call. Bad usage ends the process with exit code 2.
void Initialize(int* argc, char** argv);

/// Calls the body once, and tells what the GPU did. Its counts are exact; its times include the
/// costs of first use and of tracing. Whatever goes wrong ends in the result's verdict.
Result Trace(const std::function<void()>& body, const Options& options = {});

/// Warms the body up, repeats it until its time is precise, and reports per call. The body may use
/// any stream, thread, device, graph or library. Whatever goes wrong ends in the result's verdict.
Result Measure(const std::function<void()>& body, const Options& options = {});

}  // namespace kernelgate
