#pragma once

#include <string>
#include <vector>

#include "measure/gpu.hpp"
#include "measure/plan.hpp"

namespace kernelgate::internal {

/// Runs user code, and turns whatever it throws into an Error that starts with `who`.
void CallUser(const Body& code, const std::string& who);

/// Calls a body, each time from the same state, and keeps the windows that tell the calls apart.
/// Leaves the tracer off when it goes.
class CallRunner {
 public:
  CallRunner(Device& device, Tracer& tracer, Body body, Plan plan);
  CallRunner(const CallRunner&) = delete;
  CallRunner& operator=(const CallRunner&) = delete;
  ~CallRunner();

  /// For the calls from now on.
  void set_scrutiny(Scrutiny scrutiny) { scrutiny_ = scrutiny; }

  /// Makes `unmeasured` calls and then `measured` ones.
  Batch Trace(TraceMode mode, int unmeasured, int measured);

  /// Times each measured call as a whole, in seconds.
  std::vector<double> TimeWholeCalls(TraceMode mode, int unmeasured, int measured);

  /// Reads the metrics in as many calls as they need passes.
  Values Count(CounterReader& reader, const std::vector<std::string>& metrics);

  /// Trace whatever the process does in between as one call, in the place of the body.
  void OpenCall();
  Batch CloseCall();

  /// After the last Trace.
  double sm_clock() const { return sm_clock_; }

 private:
  void Begin(TraceMode mode);
  void PrepareCall();
  void RunWindow(Purpose purpose, const Body& work);
  void CloseWindow(Purpose purpose, const Mark& begin);
  Batch EndBatch(TraceMode mode);
  std::string DescribeFault(const GpuFault& fault, const Mark& since);

  Device& device_;
  Tracer& tracer_;
  Body body_;
  Plan plan_;
  Scrutiny scrutiny_ = Scrutiny::kLean;
  std::vector<Window> windows_;
  Mark opened_;
  Seconds queueing_time_{};  // How long the body took to return in its last traced call.
  double sm_clock_ = 0;
};

}  // namespace kernelgate::internal
