#include "measure/whole_trace.hpp"

#include <utility>

#include "trace/attribution.hpp"

namespace kernelgate::internal {

WholeTrace::WholeTrace(Device& device, Tracer& tracer)
    : device_(device), tracer_(tracer), runner_(device, tracer, nullptr, {}) {
  evidence_.gpu = device.Prepare(evidence_.cache);
  evidence_.origin = Origin::kTrace;
  evidence_.samples.emplace_back();
  runner_.set_level(CallbackLevel::kStacks);
  runner_.OpenCall();
}

void WholeTrace::Attempt(const Body& step) {
  if (error_) return;
  try {
    step();
  } catch (const Error&) {
    error_ = std::current_exception();
  }
}

void WholeTrace::Add(const Sample& sample, const CallLog& log) {
  evidence_.samples.front().Append(sample);
  evidence_.log.Append(log);
}

void WholeTrace::Pause() {
  Attempt([&] {
    const Attribution part = Attribute(runner_.CloseCall());
    Add(part.samples.front(), part.log);
    evidence_.probe_delays.push_back(part.probe_delay.count());
    evidence_.sm_clocks.push_back(runner_.sm_clock());
  });
}

void WholeTrace::Resume(const Measurement& within) {
  Attempt([&] {
    // A fault is not thrown here, as closing the next call finds it again and names the kernels.
    if (within.seen.failure && !within.Ended(Failure::Kind::kFault))
      throw TypedError(*within.seen.failure);
    Add(within.fullest, within.log);
    runner_.OpenCall();
  });
}

Evidence WholeTrace::Finish() {
  Pause();
  if (error_) std::rethrow_exception(error_);
  evidence_.Observe(device_, tracer_);
  return std::move(evidence_);
}

}  // namespace kernelgate::internal
