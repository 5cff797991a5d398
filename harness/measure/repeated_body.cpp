#include "measure/repeated_body.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "measure/call_runner.hpp"
#include "measure/sampler.hpp"

namespace kernelgate::internal {
namespace {

using namespace std::chrono_literals;

class RepeatedBody final : public Subject {
 public:
  RepeatedBody(Device& device, Tracer& tracer, const Body& body, const Plan& plan)
      : device_(device), tracer_(tracer), plan_(plan), runner_(device, tracer, body, plan) {}

  // The first call loads and compiles, so only its time on the device counts as warming up.
  Seconds Start(Evidence& evidence) override {
    evidence.cache = plan_.cache;
    evidence.gpu = device_.Prepare(plan_.cache);
    const Seconds first = Attribute(runner_.Trace(0, 1)).samples.front().gpu_time;
    if (!plan_.reset) evidence.first_call = first;
    runner_.CheckOutput(AfterCall::kFirst);
    runner_.CheckSamples(true);
    return first;
  }

  void Run(const Block& block, Evidence& evidence) override {
    // After a change of clock, the first call is slow to launch and finds cold instruction caches.
    const int lead = pace() < 4ms ? 1 : 0;
    Untraced& untraced = evidence.untraced;
    switch (block.clock) {
      case Clock::kRecords:
        // A long call may hold a million launches, so its records are not left to pile up.
        for (int left = block.samples, calls = lead > 0 ? left : 1; left > 0; left -= calls) {
          const Batch batch = runner_.Trace(lead, calls);
          evidence.Add(Attribute(batch), runner_.sm_clock());
        }
        return;
      case Clock::kLaunchEvents:
        return runner_.TimeLaunches(block.kernels, block.samples, untraced.launches);
      case Clock::kCallEvents:
        return runner_.TimeWholeCalls(HoldFor(evidence.samples), lead, block.samples, untraced);
      case Clock::kHost:
        return runner_.TimeOnHost(lead, block.samples, untraced.host_times);
    }
  }

  Attribution TraceCallers() override {
    runner_.set_level(CallbackLevel::kStacks);
    runner_.CheckSamples(false);
    return Attribute(runner_.Trace(0, 1));
  }

  Seconds pace() const override { return std::max<Seconds>(runner_.call_time(), 1us); }

  // This clock stands still while the output is checked.
  Seconds Now() override { return tracer_.ReadClocks().steady - runner_.time_in_checks(); }

  void CheckLastOutput() { runner_.CheckOutput(AfterCall::kLast); }

 private:
  // A hold would only delay a body that waits, and would let several streams overlap more.
  static Seconds HoldFor(const std::vector<Sample>& calls) {
    const auto cannot_be_held = [](const Sample& call) {
      return call.waits > 0 || call.is_concurrent;
    };
    if (std::any_of(calls.begin(), calls.end(), cannot_be_held)) return {};
    return calls.back().idle.queueing + 50us;  // Tracing has made the queueing slower.
  }

  Device& device_;
  Tracer& tracer_;
  const Plan& plan_;
  CallRunner runner_;
};

}  // namespace

Evidence TraceOnce(Device& device, Tracer& tracer, const Body& body, Plan plan) {
  Evidence evidence;
  evidence.origin = Origin::kTrace;
  evidence.cache = plan.cache;
  try {
    device.Prepare(plan.cache);
  } catch (const Error& error) {
    evidence.Say(MessageKind::kNoRoomToFlush, {error.what()});
    plan.cache = CacheMode::kHot;
  }
  CallRunner runner(device, tracer, body, plan);
  runner.set_level(CallbackLevel::kStacks);
  const Batch batch = runner.Trace(0, 1);
  evidence.Add(Attribute(batch), runner.sm_clock());
  runner.CheckOutput(AfterCall::kFirst);
  evidence.Observe(device, tracer);
  return evidence;
}

VersusEvidence SampleBody(Device& device, Tracer& tracer, const Body& body, const Plan& plan) {
  RepeatedBody own(device, tracer, body, plan);
  VersusEvidence both;
  if (!plan.rival) {
    both.own = CollectEvidence(own, plan);
  } else {
    // The first check comes before the rival can have left the right output in the same place.
    Sampler ours(own, plan);
    Plan rival_plan = plan;
    rival_plan.output_checks.clear();
    rival_plan.memory = plan.rivals_memory;
    rival_plan.body_name = fmt::format("The body of Versus '{}'", plan.rival->name);
    RepeatedBody rival(device, tracer, plan.rival->body, rival_plan);
    Sampler theirs(rival, rival_plan);
    do {
      theirs.TakeRound();
      ours.TakeRound();
    } while (!ours.IsDone() || !theirs.IsDone());
    both.rival = theirs.Finish();
    both.own = ours.Finish(true);
  }
  own.CheckLastOutput();
  both.own.Observe(device, tracer);
  if (both.rival) both.rival->Observe(device, tracer);
  return both;
}

}  // namespace kernelgate::internal
