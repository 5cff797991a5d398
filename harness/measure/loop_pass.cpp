#include "measure/loop_pass.hpp"

#include <algorithm>
#include <utility>

#include "measure/call_runner.hpp"

namespace kernelgate::internal {
namespace {

// It waits for the device at each edge, so that paused work is never mixed with the rest.
class PassWatcher final : public LoopListener {
 public:
  PassWatcher(Device& device, Tracer& tracer, FreedMemory& freed, const PassPlan& plan)
      : device_(device),
        tracer_(tracer),
        freed_(freed),
        plan_(plan),
        runner_(device, tracer, nullptr, {}) {
    runner_.set_scrutiny(plan.scrutiny);
  }

  void Begin() override {
    Step(Phase::kSetUp, Phase::kTiming, [&] {
      device_.Prepare(CacheMode::kHot);  // The set-up may have chosen a device, or reset it.
      device_.Synchronize();
      AwaitClearing();
      tracer_.FollowEvents(true);
      StartTimingLaunches();
      runner_.OpenCall(plan_.mode);
    });
  }

  void Pause() override {
    Step(Phase::kTiming, Phase::kPaused, [&] {
      Cut(Purpose::kSample);
      pass_.pauses.push_back(windows_);
      StopTimingLaunches();
    });
  }

  void Resume() override {
    Step(Phase::kPaused, Phase::kTiming, [&] {
      StartTimingLaunches();
      Cut(Purpose::kUnmeasured);
    });
  }

  void Report(Seconds time) override {
    if (phase_ != Phase::kTiming && phase_ != Phase::kPaused) return;
    Step(phase_, phase_, [&] {
      if (phase_ == Phase::kTiming) Cut(Purpose::kSample);
      pass_.reports.push_back(windows_);
      reported_.push_back({time, tracer_.TakeEventSpans()});
    });
  }

  void End() override {
    Resume();
    Step(Phase::kTiming, Phase::kTearDown, [&] {
      pass_.batch = runner_.CloseCall();
      pass_.sm_clock = runner_.sm_clock();
      StopTimingLaunches();
      tracer_.FollowEvents(false);
      tracer_.SetMode(TraceMode::kOff, Scrutiny::kLean);
      freed_.BeforeTearDown(device_);
    });
  }

  WatchedPass Run(const Loop& loop) {
    try {
      pass_.iterations = loop.run(plan_.iterations, *this);
    } catch (const Error&) {
      if (!error_) error_ = std::current_exception();  // It may be only a symptom of ours.
    }
    if (error_) {
      tracer_.FollowEvents(false);
      std::rethrow_exception(error_);
    }
    if (phase_ != Phase::kTearDown || pass_.iterations < 1) {
      throw Error(
          "Attaching did not take: its loop over `state` was not seen. Link kernelgate::attach to "
          "the executable that holds the benchmark's code, not to a shared library, and use a "
          "Google Benchmark that was compiled without LTO.");
    }
    freed_.AfterTearDown(device_, tracer_);
    pass_.timed = SpansBehind(reported_, pass_.batch);
    pass_.reads_events = std::any_of(reported_.begin(), reported_.end(),
                                     [](const ReportedTime& one) { return !one.spans.empty(); });
    return std::move(pass_);
  }

 private:
  enum class Phase : std::uint8_t { kSetUp, kTiming, kPaused, kTearDown };

  // An error waits for the benchmark to return, as its code may not survive an exception.
  void Step(Phase from, Phase to, const Body& step) {
    if (error_ || phase_ != from) return;
    try {
      step();
      phase_ = to;
    } catch (const std::exception&) {
      error_ = std::current_exception();
      device_.StopTimingLaunches();
    }
  }

  void AwaitClearing() {
    const Seconds left = freed_.TimeLeft(tracer_);
    (left <= plan_.longest_wait ? pass_.waited : pass_.beside_clearing) = left;
    if (pass_.waited > Seconds()) device_.KeepBusy(left);
  }

  void Cut(Purpose purpose) {
    runner_.CutCall(purpose);
    ++windows_;
  }

  void StartTimingLaunches() {
    if (!plan_.timed_kernels.empty()) device_.StartTimingLaunches(plan_.timed_kernels);
  }

  void StopTimingLaunches() {
    if (plan_.timed_kernels.empty()) return;
    device_.StopTimingLaunches();
    for (const Work& launch : device_.TimedLaunches()) pass_.timed_launches.push_back(launch);
  }

  Device& device_;
  Tracer& tracer_;
  FreedMemory& freed_;
  const PassPlan& plan_;
  CallRunner runner_;
  WatchedPass pass_;
  Phase phase_ = Phase::kSetUp;
  std::size_t windows_ = 0;
  std::vector<ReportedTime> reported_;
  std::exception_ptr error_;
};

}  // namespace

Seconds WatchedPass::length() const {
  return batch.windows.back().begin.steady - batch.windows.front().begin.steady;
}

WatchedPass WatchPass(Device& device, Tracer& tracer, FreedMemory& freed, const Loop& loop,
                      const PassPlan& plan) {
  return PassWatcher(device, tracer, freed, plan).Run(loop);
}

}  // namespace kernelgate::internal
