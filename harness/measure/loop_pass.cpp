#include "measure/loop_pass.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "measure/call_runner.hpp"

namespace kernelgate::internal {
namespace {

// A benchmark may divide by the launches between its events, or leave the time in milliseconds.
bool IsReadFrom(Seconds reported, Seconds elapsed) {
  constexpr double kFloatRounding = 1e-6;
  const double ratio = elapsed / reported;
  const auto is_near = [&](double exact) { return std::abs(ratio / exact - 1) < kFloatRounding; };
  return is_near(std::round(ratio)) || is_near(1e-3);
}

// The spans whose sum a reported time was read from.
std::vector<EventSpan> SpansBehind(Seconds reported, const std::vector<EventSpan>& spans) {
  constexpr std::size_t kMostToChooseFrom = 6;
  const unsigned choices = spans.size() <= kMostToChooseFrom ? 1U << spans.size() : 2;
  for (unsigned left_out = 0; left_out + 1 < choices; ++left_out) {  // A bit for each span.
    std::vector<EventSpan> chosen;
    Seconds sum{};
    for (std::size_t i = 0; i < spans.size(); ++i) {
      if (i < kMostToChooseFrom && (left_out >> i & 1U) != 0) continue;
      chosen.push_back(spans[i]);
      sum += spans[i].elapsed;
    }
    if (IsReadFrom(reported, sum)) return chosen;
  }
  return {};
}

// It waits for the device at each edge, so that paused work is never mixed with the rest.
class PassWatcher final : public LoopListener {
 public:
  PassWatcher(Device& device, Tracer& tracer, const PassPlan& plan)
      : device_(device), tracer_(tracer), plan_(plan), runner_(device, tracer, nullptr, {}) {
    runner_.set_scrutiny(plan.scrutiny);
  }

  void Begin() override {
    Step(Phase::kSetUp, Phase::kTiming, [&] {
      device_.Prepare(CacheMode::kHot);  // The set-up may have chosen a device, or reset it.
      device_.Synchronize();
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
      const std::vector<EventSpan> spans = SpansBehind(time, tracer_.TakeEventSpans());
      is_timed_by_events_ = is_timed_by_events_ && !spans.empty();
      pass_.spans.insert(pass_.spans.end(), spans.begin(), spans.end());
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
          "the executable that holds the benchmark's code; a shared library cannot be attached "
          "to.");
    }
    if (!is_timed_by_events_) pass_.spans.clear();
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
  const PassPlan& plan_;
  CallRunner runner_;
  WatchedPass pass_;
  Phase phase_ = Phase::kSetUp;
  std::size_t windows_ = 0;
  bool is_timed_by_events_ = true;
  std::exception_ptr error_;
};

}  // namespace

Seconds WatchedPass::length() const {
  return batch.windows.back().begin.steady - batch.windows.front().begin.steady;
}

WatchedPass WatchPass(Device& device, Tracer& tracer, const Loop& loop, const PassPlan& plan) {
  return PassWatcher(device, tracer, plan).Run(loop);
}

}  // namespace kernelgate::internal
