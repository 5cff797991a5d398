#pragma once

#include <cupti_result.h>

#include <memory>
#include <string>

#include "gpu/cuda_device.hpp"
#include "gpu/cupti_tracer.hpp"
#include "measure/gpu.hpp"

namespace kernelgate::internal {

/// CUPTI's range profiler. `device` is null without a driver, and must otherwise outlive it.
/// Throws NoCounters where the toolkit's CUPTI, or the one that is loaded, has none.
std::unique_ptr<CounterReader> MakeCounterReader(CudaDevice* device,
                                                 const std::function<CuptiTracer&()>& tracer);

/// Why CUPTI answers a call of its profiler with this, and how to get counters.
std::string ExplainRefusal(CUptiResult result);

}  // namespace kernelgate::internal
