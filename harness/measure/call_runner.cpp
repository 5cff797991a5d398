#include "measure/call_runner.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include "gpu/memory_watch.hpp"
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
  device_.StopTimingLaunches();
  try {
    tracer_.SetMode(TraceMode::kOff);
  } catch (const Error&) {
    // The next measurement sets the mode again, and reports the error if it persists.
  }
}

Batch CallRunner::Trace(int unmeasured, int measured) {
  Begin(TraceMode::kConcurrent);
  const auto now = [&] { return tracer_.ReadClocks().steady - time_in_checks(); };
  std::vector<Seconds> starts;
  for (int lead = unmeasured, left = measured; left > 0;) {
    const bool is_measured = lead-- <= 0;
    starts.push_back(now());
    PrepareCall();
    Call(is_measured ? Purpose::kSample : Purpose::kUnmeasured);
    if (!is_measured) continue;
    --left;
    if (!checks_samples_ || !schedule_.IsDue()) continue;
    CheckOutput(AfterCall::kTimed);
    // A check leaves the caches and the launch path as a change of mode does.
    lead = plan_.cache == CacheMode::kHot ? 1 : unmeasured;
  }
  // The first call also sets up CUPTI's buffers.
  const std::size_t first = starts.size() > 2 ? 1 : 0;
  call_time_ = (now() - starts[first]) / static_cast<double>(starts.size() - first);
  return EndBatch();
}

void CallRunner::CheckOutput(AfterCall call) {
  if (plan_.output_checks.empty() || !std::exchange(has_new_output_, false)) return;
  RunWindow(Purpose::kUnmeasured, [&] { RequireRightOutput(plan_.output_checks, call); });
  schedule_.AddCost(windows_.back().end.steady - windows_.back().begin.steady);
}

void CallRunner::TimeOnHost(int unmeasured, int measured, std::vector<double>& times) {
  Begin(TraceMode::kCallsOnly);
  const Nanoseconds start = tracer_.ReadClocks().steady;
  for (int call = -unmeasured; call < measured; ++call) {
    PrepareCall();
    Call(Purpose::kUnmeasured);
    const Window& window = windows_.back();
    if (call >= 0) times.push_back(Seconds(window.end.steady - window.begin.steady).count());
  }
  call_time_ = Seconds(tracer_.ReadClocks().steady - start) / (unmeasured + measured);
}

void CallRunner::TimeLaunches(const std::set<std::string_view>& kernels, int calls,
                              std::vector<TimedKernels>& timed) {
  Begin(TraceMode::kCallsOnly);
  for (int call = 0; call < calls; ++call) {
    PrepareCall();
    device_.StartTimingLaunches(kernels);
    Call(Purpose::kUnmeasured);
    device_.StopTimingLaunches();
    timed.push_back(device_.TimedLaunches());
  }
}

void CallRunner::TimeWholeCalls(Seconds hold, int unmeasured, int measured, Untraced& untraced) {
  Begin(TraceMode::kCallsOnly);
  for (int call = -unmeasured; call < measured; ++call) {
    PrepareCall();
    RunWindow(Purpose::kUnmeasured, [&] {
      const Nanoseconds start = tracer_.ReadClocks().steady;
      bool was_held = false;
      const Seconds time = device_.TimeWholeCall(
          [&] {
            CallBody();
            was_held = tracer_.ReadClocks().steady - start < hold;
          },
          hold);
      if (call < 0) return;
      untraced.whole_calls.push_back(time.count());
      if (was_held && !device_.TimesWholeCallsOnHost()) ++untraced.held_calls;
    });
  }
}

void CallRunner::OpenCall(TraceMode mode) {
  Begin(mode);
  opened_ = tracer_.Now();
}

void CallRunner::CutCall(Purpose purpose) {
  CloseWindow(purpose, opened_, tracer_.ReadClocks().time);
  opened_ = windows_.back().end;
}

Batch CallRunner::CloseCall() {
  CutCall(Purpose::kSample);
  return EndBatch();
}

Batch CallRunner::EndBatch() {
  RunWindow(Purpose::kProbe, [&] { sm_clock_ = device_.ReadSmClock(); });
  return {std::exchange(windows_, {}), tracer_.Drain()};
}

Values CallRunner::Count(CounterReader& reader, const std::vector<std::string>& metrics) {
  Begin(TraceMode::kCallsOnly);
  return reader.Read(
      metrics, [&] { PrepareCall(); }, [&] { Call(Purpose::kUnmeasured); });
}

std::vector<Values> CallRunner::CountEachKernel(CounterReader& reader,
                                                const std::vector<std::string>& metrics,
                                                std::size_t most_kernels) {
  Begin(TraceMode::kCallsOnly);
  return reader.ReadEachKernel(
      metrics, most_kernels, [&] { PrepareCall(); },
      [&] {
        // Starting a pass leaves megabytes of dirty lines, which a kernel would pay to write back.
        if (plan_.cache == CacheMode::kCold)
          RunWindow(Purpose::kFlush, [&] { device_.FlushCache(); });
        Call(Purpose::kUnmeasured);
      });
}

void CallRunner::IntroduceKernels(CounterReader& reader) {
  device_.Prepare(plan_.cache);
  set_level(CallbackLevel::kNone);
  Begin(TraceMode::kCallsOnly);
  reader.IntroduceKernels([&] {
    PrepareCall();
    Call(Purpose::kUnmeasured);
  });
}

KernelProfiles CallRunner::ProfileKernels(CounterReader& reader, Seconds gpu_time) {
  constexpr Seconds kFlush = 50us;
  Begin(TraceMode::kCallsOnly);
  return reader.ProfileKernels(
      gpu_time + kFlush, [&] { PrepareCall(); }, [&] { Call(Purpose::kUnmeasured); });
}

void CallRunner::Begin(TraceMode mode) {
  tracer_.SetMode(mode, level_);
  tracer_.Discard();
  tracer_.TakeFailedCall();
  windows_.clear();
}

void CallRunner::PrepareCall() {
  has_new_output_ = false;
  if (plan_.memory != nullptr) plan_.memory->StopLargeLeak([&] { return device_.FreeBytes(); });
  if (plan_.on_progress) plan_.on_progress();
  if (plan_.reset) RunWindow(Purpose::kUnmeasured, [&] { CallUser(plan_.reset, "Reset"); });
  if (plan_.cache != CacheMode::kCold) return;
  RunWindow(Purpose::kFlush, [&] {
    device_.UnpinCache();
    device_.FlushCache();
  });
}

void CallRunner::CallBody() {
  MemoryWatch* const memory = plan_.memory;
  if (memory != nullptr) memory->Enter(level_ == CallbackLevel::kStacks);
  CallUser(body_, plan_.body_name);
  if (memory != nullptr) {
    memory->Leave();
    memory->EndCall();
  }
  has_new_output_ = true;
}

void CallRunner::Call(Purpose purpose) {
  RunWindow(purpose, [&] { CallBody(); });
}

void CallRunner::RunWindow(Purpose purpose, const Body& work) {
  const Mark begin = tracer_.Now();
  std::exception_ptr thrown;
  try {
    work();
  } catch (const Error&) {
    thrown = std::current_exception();  // It may only be the symptom of a fault or failed call.
  }
  CloseWindow(purpose, begin, tracer_.ReadClocks().time);
  if (thrown) std::rethrow_exception(thrown);
}

void CallRunner::CloseWindow(Purpose purpose, const Mark& begin, Nanoseconds returned) {
  try {
    device_.Synchronize();
  } catch (const GpuFault& fault) {
    throw GpuFault(DescribeFault(fault, begin));
  }
  windows_.push_back({purpose, begin, tracer_.Now(), returned});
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
