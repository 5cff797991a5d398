#include "measure/attached_loop.hpp"

#include <algorithm>
#include <utility>

#include "gpu/memory_watch.hpp"
#include "measure/call_runner.hpp"
#include "measure/sampler.hpp"
#include "trace/loop_totals.hpp"

namespace kernelgate::internal {
namespace {

using namespace std::chrono_literals;

// Runs a benchmark once, and watches only its loop. It waits for the device at each edge, so that
// paused work is never mixed with the rest.
class LoopWatcher final : public LoopListener {
 public:
  LoopWatcher(Device& device, Tracer& tracer, Block block, CallbackLevel level, MemoryWatch& memory)
      : device_(device),
        tracer_(tracer),
        memory_(memory),
        level_(level),
        block_(std::move(block)),
        runner_(device, tracer, nullptr, {}) {
    runner_.set_level(level);
  }

  void Begin() override {
    Step(Phase::kSetUp, Phase::kTiming, [&] {
      device_.Prepare(CacheMode::kHot);  // The set-up may have chosen a device, or reset it.
      device_.Synchronize();
      tracer_.FollowEvents(true);
      StartTimingLaunches();
      runner_.OpenCall(block_.clock == Clock::kRecords ? TraceMode::kConcurrent
                                                       : TraceMode::kCallsOnly);
      memory_.Enter(level_ == CallbackLevel::kStacks);
    });
  }

  void Pause() override {
    Step(Phase::kTiming, Phase::kPaused, [&] {
      runner_.CutCall(Purpose::kSample);
      StopTimingLaunches();
    });
  }

  void Resume() override {
    Step(Phase::kPaused, Phase::kTiming, [&] {
      StartTimingLaunches();
      runner_.CutCall(Purpose::kUnmeasured);
    });
  }

  void Report(Seconds time) override {
    if (phase_ != Phase::kTiming && phase_ != Phase::kPaused) return;
    const std::vector<EventSpan> read = tracer_.TakeEventSpans();
    ++reports_;
    reads_events_ = reads_events_ || !read.empty();
    // It may have gone through a float, or been rounded to microseconds.
    if (read.size() == 1 && std::chrono::abs(read[0].elapsed - time) <= 1us + 1e-6 * time)
      run_.spans.push_back(read[0]);
  }

  void End() override {
    Resume();
    Step(Phase::kTiming, Phase::kTearDown, [&] {
      memory_.Leave();
      run_.batch = runner_.CloseCall();
      StopTimingLaunches();
      tracer_.SetMode(TraceMode::kOff);
    });
  }

  const LoopRun& Watch(const Loop& loop, std::int64_t iterations) {
    memory_.StopLargeLeak([&] { return device_.FreeBytes(); });
    try {
      run_.iterations = loop.run(iterations, *this);
    } catch (const Error&) {
      if (!error_) error_ = std::current_exception();  // It may be only a symptom of ours.
    }
    tracer_.FollowEvents(false);
    if (error_) std::rethrow_exception(error_);
    if (phase_ != Phase::kTearDown || run_.iterations < 1) {
      throw Error(
          "Attaching did not take: its loop over `state` was not seen. Link kernelgate::attach to "
          "the executable that holds the benchmark's code, not to a shared library, and use a "
          "Google Benchmark that was compiled without LTO.");
    }
    memory_.EndCall(run_.iterations);  // Only now, as the benchmark may free after its loop.
    run_.reports_times = reports_ > 0;
    if (reports_ != run_.iterations || static_cast<std::int64_t>(run_.spans.size()) != reports_)
      run_.spans.clear();
    return run_;
  }

  double sm_clock() const { return runner_.sm_clock(); }
  bool reads_events() const { return reads_events_; }
  const TimedKernels& timed_kernels() const { return timed_; }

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

  void StartTimingLaunches() {
    if (block_.clock == Clock::kLaunchEvents) device_.StartTimingLaunches(block_.kernels);
  }

  void StopTimingLaunches() {
    if (block_.clock != Clock::kLaunchEvents) return;
    device_.StopTimingLaunches();
    for (const auto& [name, kernel] : device_.TimedLaunches()) timed_[name].Add(kernel);
  }

  Device& device_;
  Tracer& tracer_;
  MemoryWatch& memory_;
  const CallbackLevel level_;
  const Block block_;
  CallRunner runner_;
  Phase phase_ = Phase::kSetUp;
  LoopRun run_;
  TimedKernels timed_;
  std::int64_t reports_ = 0;
  bool reads_events_ = false;
  std::exception_ptr error_;
};

class AttachedLoop final : public Subject {
 public:
  AttachedLoop(Device& device, Tracer& tracer, const Loop& loop, MemoryWatch& memory)
      : device_(device),
        tracer_(tracer),
        loop_(loop),
        memory_(memory),
        pace_(loop.time * loop.iterations) {}

  // The framework's own run has just ended, and stands for the default warm-up.
  Seconds Start(Evidence& evidence) override {
    evidence.origin = Origin::kAttachedLoop;
    evidence.gpu = device_.Prepare(CacheMode::kHot);
    evidence.iterations = loop_.iterations;
    return std::max(pace_, Plan().warm_up);
  }

  void Run(const Block& block, Evidence& evidence) override {
    // Its own run does not tell how long its set-up takes, so the first block is one sample.
    const int samples = has_run_ ? block.samples : 1;
    for (int i = 0; i < samples; ++i) RunOnce(block, evidence);
    has_run_ = true;
  }

  Attribution TraceCallers() override {
    LoopWatcher watcher(device_, tracer_, {Clock::kRecords, 1}, CallbackLevel::kStacks, memory_);
    return DivideByIterations(watcher.Watch(loop_, 1)).mean;
  }

  Seconds pace() const override { return std::max<Seconds>(pace_, 1us); }
  Seconds Now() override { return tracer_.ReadClocks().steady; }

  LoopEvidence Complete(Evidence evidence) const {
    if (reads_events_)
      evidence.Say(is_between_events_ ? MessageKind::kBetweenEvents : MessageKind::kEventsIgnored);
    if (loop_.iterations == 1) evidence.Say(MessageKind::kOneIteration);
    const bool awaits = is_between_events_ || evidence.totals.back().waits >=
                                                  static_cast<std::uint64_t>(evidence.iterations);
    return {std::move(evidence), reports_times_ && awaits};
  }

 private:
  void RunOnce(const Block& block, Evidence& evidence) {
    const Seconds begin = Now();
    LoopWatcher watcher(device_, tracer_, block, CallbackLevel::kCalls, memory_);
    const LoopRun& run = watcher.Watch(loop_, loop_.iterations);
    if (block.clock == Clock::kLaunchEvents) {
      TimedKernels& timed = evidence.untraced.launches.emplace_back(watcher.timed_kernels());
      for (auto& [name, kernel] : timed) kernel = kernel.DividedBy(run.iterations);
      return;
    }
    if (block.clock == Clock::kRecords) {
      auto [mean, total] = DivideByIterations(run);
      evidence.Add(std::move(mean), watcher.sm_clock());
      evidence.totals.push_back(std::move(total));
      evidence.iterations = run.iterations;  // A batch may have made more than were asked for.
      reports_times_ = run.reports_times;
      reads_events_ = watcher.reads_events();
      is_between_events_ = !run.spans.empty();
    } else {
      evidence.untraced.host_times.push_back(MeanHostTime(run).count());
    }
    pace_ = Now() - begin;
  }

  Device& device_;
  Tracer& tracer_;
  const Loop& loop_;
  MemoryWatch& memory_;
  Seconds pace_;
  bool has_run_ = false;
  bool reports_times_ = false;
  bool reads_events_ = false;
  bool is_between_events_ = false;
};

}  // namespace

LoopEvidence SampleLoop(Device& device, Tracer& tracer, const Loop& loop, const Plan& plan) {
  AttachedLoop subject(device, tracer, loop, *plan.memory);
  LoopEvidence found = subject.Complete(CollectEvidence(subject, plan));
  if (DidWork(found.evidence.samples)) {
    found.evidence.gpu = device.Prepare(CacheMode::kHot);
    found.evidence.Observe(device, tracer);
  }
  return found;
}

}  // namespace kernelgate::internal
