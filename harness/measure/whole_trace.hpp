#pragma once

#include <exception>

#include "measure/call_runner.hpp"
#include "measure/evidence.hpp"
#include "measure/measurement.hpp"

namespace kernelgate::internal {

/// Traces all that the process does while it exists, as one call. It stands aside for measurements
/// within, and counts each as one call of its body.
class WholeTrace {
 public:
  /// The device is idle. Throws Error.
  WholeTrace(Device& device, Tracer& tracer);

  // An error in these two is kept for Finish.
  void Pause();
  void Resume(const Measurement& within);

  /// Throws GpuFault or Error.
  Evidence Finish();

 private:
  void Attempt(const Body& step);
  void Add(const Sample& sample, const CallLog& log);

  Device& device_;
  Tracer& tracer_;
  CallRunner runner_;
  Evidence evidence_;
  std::exception_ptr error_;
};

}  // namespace kernelgate::internal
