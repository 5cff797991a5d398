#include "measure/call_runner.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include "measure/faults.hpp"
#include "trace/attribution.hpp"

namespace kernelgate::internal {

using namespace std::chrono_literals;

void CallUser(const Body& code, const std::string& who) {
  try {
    code();
  } catch (...) {
    throw TypedError(CaughtFromUser(who));
  }
}

CallRunner::CallRunner(Device& device, Tracer& tracer, Body body, Plan plan)
    : device_(device), tracer_(tracer), body_(std::move(body)), plan_(std::move(plan)) {}

CallRunner::~CallRunner() {
  try {
    tracer_.SetMode(TraceMode::kOff, Scrutiny::kLean);
  } catch (const Error&) {
    // The next measurement sets the mode again, and reports the error if it persists.
  }
}

Batch CallRunner::Trace(TraceMode mode, int unmeasured, int measured) {
  Begin(mode);
  const std::string who = "The body";
  for (int call = 0; call < unmeasured + measured; ++call) {
    PrepareCall();
    Mark returned;
    RunWindow(call < unmeasured ? Purpose::kUnmeasured : Purpose::kSample, [&] {
      CallUser(body_, who);
      returned = tracer_.Now();
    });
    queueing_time_ = returned.steady - windows_.back().begin.steady;
  }
  return EndBatch(mode);
}

void CallRunner::OpenCall() {
  Begin(TraceMode::kConcurrent);
  opened_ = tracer_.Now();
}

Batch CallRunner::CloseCall() {
  CloseWindow(Purpose::kSample, opened_);
  return EndBatch(TraceMode::kConcurrent);
}

Batch CallRunner::EndBatch(TraceMode mode) {
  RunWindow(Purpose::kProbe, [&] { sm_clock_ = device_.ReadSmClock(); });
  return {mode, std::exchange(windows_, {}), tracer_.Drain()};
}

std::vector<double> CallRunner::TimeWholeCalls(TraceMode mode, int unmeasured, int measured) {
  Begin(mode);
  const Seconds hold = std::min<Seconds>(1.5 * queueing_time_ + 40us, 500us);
  std::vector<double> times;
  for (int call = 0; call < unmeasured + measured; ++call) {
    PrepareCall();
    RunWindow(Purpose::kUnmeasured, [&] {
      const Seconds time = device_.TimeWholeCall([&] { CallUser(body_, "The body"); }, hold);
      if (call >= unmeasured) times.push_back(time.count());
    });
  }
  return times;
}

Values CallRunner::Count(CounterReader& reader, const std::vector<std::string>& metrics) {
  // A launch that failed in a pass would otherwise just count less.
  scrutiny_ = Scrutiny::kWatchful;
  Begin(TraceMode::kCallsOnly);
  return reader.Read(
      metrics, [&] { PrepareCall(); },
      [&] { RunWindow(Purpose::kUnmeasured, [&] { CallUser(body_, "The body"); }); });
}

void CallRunner::Begin(TraceMode mode) {
  tracer_.SetMode(mode, scrutiny_);
  tracer_.Discard();
  tracer_.TakeFailedCall();
  windows_.clear();
}

void CallRunner::PrepareCall() {
  if (plan_.on_progress) plan_.on_progress();
  if (plan_.reset) RunWindow(Purpose::kUnmeasured, [&] { CallUser(plan_.reset, "Reset"); });
  if (plan_.cache == CacheMode::kCold) RunWindow(Purpose::kFlush, [&] { device_.FlushCache(); });
}

void CallRunner::RunWindow(Purpose purpose, const Body& work) {
  const Mark begin = tracer_.Now();
  std::exception_ptr thrown;
  try {
    work();
  } catch (const Error&) {
    thrown = std::current_exception();  // It may only be the symptom of a fault or failed call.
  }
  CloseWindow(purpose, begin);
  if (thrown) std::rethrow_exception(thrown);
}

void CallRunner::CloseWindow(Purpose purpose, const Mark& begin) {
  try {
    device_.Synchronize();
  } catch (const GpuFault& fault) {
    throw GpuFault(DescribeFault(fault, begin));
  }
  windows_.push_back({purpose, begin, tracer_.Now()});
  if (const std::optional<std::string> failure = tracer_.TakeFailedCall()) throw Error(*failure);
}

std::string CallRunner::DescribeFault(const GpuFault& fault, const Mark& since) {
  try {
    return WithKernelsInFlight(fault.what(), KernelsSince(since, tracer_.Drain()));
  } catch (const Error&) {
    return fault.what();  // The fault matters more than the tracer's trouble with it.
  }
}

}  // namespace kernelgate::internal
