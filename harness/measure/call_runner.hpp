#pragma once

#include <string>
#include <vector>

#include "measure/evidence.hpp"
#include "measure/output_checks.hpp"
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
  void set_level(CallbackLevel level) { level_ = level; }

  /// Makes `unmeasured` calls and then `measured` ones.
  Batch Trace(int unmeasured, int measured);

  /// Whether Trace checks the output of some measured calls from now on.
  void CheckSamples(bool on) { checks_samples_ = on && !plan_.output_checks.empty(); }
  /// Checks the output of the latest call, unless that is done or Reset has run since.
  void CheckOutput(AfterCall call);
  Seconds time_in_checks() const { return schedule_.spent(); }

  // These three make calls without tracing, and add what they read of the measured ones.
  void TimeOnHost(int unmeasured, int measured, std::vector<double>& times);
  void TimeLaunches(const std::set<std::string_view>& kernels, int calls,
                    std::vector<TimedKernels>& timed);
  /// Each is queued behind a kernel that waits for `hold`.
  void TimeWholeCalls(Seconds hold, int unmeasured, int measured, Untraced& untraced);

  /// Reads the metrics in as many calls as they need passes.
  Values Count(CounterReader& reader, const std::vector<std::string>& metrics);

  /// With a cold cache, our flush is the first of the kernels.
  std::vector<Values> CountEachKernel(CounterReader& reader,
                                      const std::vector<std::string>& metrics,
                                      std::size_t most_kernels);

  void IntroduceKernels(CounterReader& reader);
  KernelProfiles ProfileKernels(CounterReader& reader, Seconds gpu_time);

  /// Trace whatever the process does in between as one call, in the place of the body.
  void OpenCall(TraceMode mode = TraceMode::kConcurrent);
  /// Ends a window of that call, which had this purpose, and begins the next.
  void CutCall(Purpose purpose);
  Batch CloseCall();

  /// After the last traced call.
  double sm_clock() const { return sm_clock_; }
  /// The wall time of one call of the last Trace or TimeOnHost, with its Reset and flush.
  Seconds call_time() const { return call_time_; }

 private:
  void Begin(TraceMode mode);
  void PrepareCall();
  void CallBody();
  void Call(Purpose purpose);
  void RunWindow(Purpose purpose, const Body& work);
  void CloseWindow(Purpose purpose, const Mark& begin, Nanoseconds returned);
  Batch EndBatch();
  std::string DescribeFault(const GpuFault& fault, const Mark& since);

  Device& device_;
  Tracer& tracer_;
  Body body_;
  Plan plan_;
  CallbackLevel level_ = CallbackLevel::kCalls;
  bool checks_samples_ = false;
  bool has_new_output_ = false;
  CheckSchedule schedule_;
  std::vector<Window> windows_;
  Mark opened_;
  Seconds call_time_{};
  double sm_clock_ = 0;
};

}  // namespace kernelgate::internal
