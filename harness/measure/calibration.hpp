#pragma once

#include "measure/evidence.hpp"
#include "measure/gpu.hpp"

namespace kernelgate::internal {

/// Times our own kernels in each way. The device is prepared and idle.
Calibration Calibrate(Device& device, Tracer& tracer);

}  // namespace kernelgate::internal
