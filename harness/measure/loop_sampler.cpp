#include "measure/loop_sampler.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/statistics.hpp"
#include "measure/bias.hpp"
#include "measure/event_scope.hpp"
#include "measure/loop_pass.hpp"
#include "measure/precision.hpp"
#include "measure/slowdown.hpp"
#include "trace/sample_means.hpp"

namespace kernelgate::internal {
namespace {

using namespace std::chrono_literals;

class LoopSampler {
 public:
  LoopSampler(Device& device, Tracer& tracer, FreedMemory& freed, const Loop& loop,
              const Plan& plan)
      : device_(device), tracer_(tracer), freed_(freed), loop_(loop), plan_(plan) {
    evidence_.cache = CacheMode::kHot;
    evidence_.is_attached = true;
    evidence_.precision = plan.precision;
    evidence_.has_reset = true;  // So that no warning advises one.
  }

  LoopEvidence Run() {
    start_ = Now();
    WatchedPass shortest = Watch({1, TraceMode::kConcurrent, Scrutiny::kExplaining});
    first_ = scope_.Split(shortest);
    if (!DidWork(first_.means)) {
      evidence_.samples = MeansOfManyIterations();
      if (!DidWork(evidence_.samples)) return {std::move(evidence_), {}};
      evidence_.samples.clear();
    }
    evidence_.gpu = device_.Prepare(evidence_.cache);
    // The framework's own run has just ended, and was warm-up enough for most.
    while (plan_.warm_up > Plan().warm_up && in_loops_ < plan_.warm_up) {
      Watch({PassLength(), TraceMode::kCallsOnly});
      start_ = Now();
    }
    do {
      round_start_ = Now();
      TakeRound();
      if (scope_.TakeChange()) StartOver();
      RetakeWithWaitsIfLong();
    } while (!IsDone());
    return Finish();
  }

 private:
  Seconds Now() { return tracer_.ReadClocks().steady; }

  WatchedPass Watch(const PassPlan& plan) {
    const Seconds begin = Now();
    WatchedPass pass = WatchPass(device_, tracer_, freed_, loop_, plan);
    pass.is_batched = first_.size.iterations > 1;
    pass.pause_place = first_.pause_place;
    scope_.Apply(pass);
    reports_time_ = !pass.reports.empty();
    in_loops_ += pass.length();
    set_up_ = Now() - begin - pass.length() - pass.waited;
    if (plan.timed_kernels.empty()) iteration_ = pass.length() / pass.iterations;
    return pass;
  }

  // Where the first has no GPU work, a later one may.
  std::vector<Sample> MeansOfManyIterations() {
    const double fit = std::clamp(10ms / std::max<Seconds>(loop_.time, 1ns), 1.0, 1000.0);
    const std::int64_t iterations = std::min(loop_.iterations, static_cast<std::int64_t>(fit));
    if (iterations <= first_.size.iterations) return first_.means;
    WatchedPass pass = Watch({iterations, TraceMode::kConcurrent, Scrutiny::kWatchful});
    const Iterations many = scope_.Split(pass);
    return many.samples.empty() || DidWork(many.means) ? many.means : many.samples;
  }

  // Long enough to be worth its set-up. Lengths vary, so that no cycle fits every pass.
  std::int64_t PassLength(Seconds time = 4ms, double most = 256) const {
    const double fewest = iteration_ < 20ms ? kEnoughCalls : 3;
    const double fit = std::max(time, set_up_) / (iteration_ * first_.size.iterations);
    const auto samples = static_cast<std::int64_t>(std::clamp(fit, fewest, most)) + rounds_ % 3;
    return std::min(loop_.iterations, (samples + Pass::kLeadIterations) * first_.size.iterations);
  }

  // For a pass whose times are used. A benchmark with short iterations and a cheap set-up must be
  // done in 100 ms, so it waits only briefly for freed memory, and by default only early on.
  WatchedPass WatchSettled(PassPlan plan) {
    const bool is_extended = plan_.samples || plan_.max_time || plan_.precision.Effort() > 1;
    const bool has_time = has_long_iterations_ || set_up_ >= 20ms;
    if (has_time) {
      plan.longest_wait = Seconds::max();
    } else if (is_extended || Now() - start_ < 40ms) {
      plan.longest_wait = 2ms;
    }
    WatchedPass pass = Watch(plan);
    // A small part of the pass does not move the typical time, but a long pass may be mostly pause.
    if (pass.beside_clearing > std::min<Seconds>(pass.length() / 5, 2ms))
      ran_beside_clearing_ = true;
    if (has_time && !plan_.max_time) {  // The wait must not cost it samples.
      start_ += pass.waited;
      round_start_ += pass.waited;
    }
    return pass;
  }

  // Long iterations can afford full waits. Only a whole round shows that they are long, as the
  // first iteration may set things up, and tracing slows all of them.
  void RetakeWithWaitsIfLong() {
    const auto is_long = [](const std::vector<double>& times) {
      return !times.empty() && Seconds(Quantile(times, 0.5)) >= 1ms;
    };
    if (has_long_iterations_) return;
    has_long_iterations_ =
        is_long(TimesOf(evidence_.samples)) && is_long(evidence_.untraced.host_times);
    if (!has_long_iterations_ || !ran_beside_clearing_) return;
    StartOver();
    in_loops_ = {};
    if (!plan_.max_time) start_ = Now();
  }

  void TakeRound() {
    const std::int64_t length = PassLength();
    ++rounds_;
    // Each pass starts from the loop's beginning, so one goes further, to meet work that is rare.
    WatchedPass traced = WatchSettled(
        {rounds_ == 2 ? PassLength(12ms, 1000) : length, TraceMode::kConcurrent, scrutiny_});
    Add(scope_.Split(traced));
    evidence_.sm_clocks.push_back(traced.sm_clock);
    const Window& probe = traced.batch.windows.back();
    evidence_.probe_delays.push_back(Seconds(probe.end.steady - probe.begin.steady).count());

    for (const double time : HostTimesOf(WatchSettled({length, TraceMode::kCallsOnly, scrutiny_})))
      evidence_.untraced.host_times.push_back(time);
    if (evidence_.bias_check == BiasCheck::kEachKernel) {
      AddLaunches(
          WatchSettled({length, TraceMode::kCallsOnly, Scrutiny::kLean, at_risk_}).timed_launches);
    }
  }

  void StartOver() {
    evidence_.samples.clear();
    evidence_.fullest = 0;
    evidence_.log = {};
    evidence_.untraced = {};
    means_.clear();
    is_averaged_ = false;
    ran_beside_clearing_ = false;
    rounds_ = 0;
  }

  void Add(Iterations pass) {
    std::vector<Sample>& samples = evidence_.samples;
    means_.insert(means_.end(), pass.means.begin(), pass.means.end());
    if (pass.samples.empty() || is_averaged_) {
      is_averaged_ = true;
      samples = means_;
      evidence_.fullest = samples.size() - 1;
      if (pass.samples.empty()) evidence_.log = std::move(pass.log);
    } else {
      if (pass.log.items > evidence_.log.items) {
        evidence_.fullest = samples.size() + pass.fullest;
        evidence_.log = std::move(pass.log);
      }
      samples.insert(samples.end(), pass.samples.begin(), pass.samples.end());
    }
    // A mean has no launches to compare one by one.
    evidence_.bias_check =
        is_averaged_ ? BiasCheck::kWholeCall : ChooseCheck(samples, evidence_.gpu, at_risk_);
    // Counts that vary may mean a refused launch.
    if (!AllCountsEqual(samples)) scrutiny_ = Scrutiny::kWatchful;
  }

  // As many launches of a kernel as a turn of the loop has stand for one turn.
  void AddLaunches(const std::vector<Work>& launches) {
    const std::int64_t items = first_.size.iterations;
    for (const Work& kernel : evidence_.samples[evidence_.fullest].work) {
      Sample turn;
      for (const Work& launch : launches) {
        if (launch.key.Tie() != kernel.key.Tie()) continue;
        AddTo(turn.work, launch);
        if (turn.work.front().count == kernel.count * static_cast<std::uint64_t>(items))
          evidence_.untraced.launches.push_back(
              MeansOf(std::exchange(turn, {}), items).front().work);
      }
    }
  }

  bool IsDone() {
    constexpr int kMostRoundsOverCap = 4;
    const std::size_t taken = evidence_.samples.size();
    const Seconds next_end = Now() - start_ + (Now() - round_start_);
    if (plan_.samples && taken >= static_cast<std::size_t>(*plan_.samples)) return true;
    if (taken < 3 || (rounds_ < 2 && iteration_ < 500us && !plan_.max_time)) return false;
    if (plan_.max_time) return next_end > *plan_.max_time;
    if (plan_.samples) return false;
    const Seconds cap = std::clamp<Seconds>(60 * iteration_, 60ms, 1s);
    // A slow set-up must not leave too few samples.
    const Precision precision = plan_.precision;
    const bool has_enough = taken >= precision.FewestSamples();
    if (!has_enough && in_loops_ < cap / 2 && rounds_ < kMostRoundsOverCap) return false;
    return next_end > precision.Extended(cap) ||
           (has_enough && in_loops_ >= precision.Relaxed(kTimeFloor) &&
            precision.IsMetBy(TimesOf(evidence_.samples)));
  }

  LoopEvidence Finish() {
    std::vector<Sample>& samples = evidence_.samples;
    if (plan_.samples && !is_averaged_ &&
        samples.size() > static_cast<std::size_t>(*plan_.samples)) {
      const auto last = static_cast<std::size_t>(*plan_.samples) - 1;
      if (evidence_.fullest > last) samples[last] = samples[std::exchange(evidence_.fullest, last)];
      samples.resize(last + 1);
    }
    // Only the first pass took call stacks.
    if (!first_.samples.empty() && first_.samples.front().CountsEqual(samples[evidence_.fullest]))
      evidence_.log = std::move(first_.log);
    if (evidence_.bias_check == BiasCheck::kWholeCall) {
      evidence_.untraced.traced_whole_calls = TimesOf(samples, &Sample::host_time);
      evidence_.untraced.whole_calls = evidence_.untraced.host_times;
    }
    evidence_.Observe(device_, tracer_);

    const bool reports_awaited_time =
        reports_time_ && (scope_.is_narrowed() || samples[evidence_.fullest].waits > 0);
    return {std::move(evidence_), Notes(), reports_awaited_time};
  }

  std::vector<std::string> Notes() const {
    std::vector<std::string> notes;
    if (const auto note = scope_.Note()) notes.push_back(*note);
    if (loop_.iterations <= first_.size.iterations) {
      notes.emplace_back(
          "Its own run had only one iteration or batch, so what the loop does only at first is "
          "counted too. Give it more, by --benchmark_min_time or Iterations().");
    }
    if (is_averaged_) {
      notes.emplace_back(
          "Its iterations differ or overlap, and cannot be told apart. Times are their mean, and "
          "counts the mean rounded each way, so a single iteration may do more.");
    }
    if (ran_beside_clearing_) {
      notes.emplace_back(
          "It ran while the driver was clearing memory that a tear-down had freed, so its times "
          "may be a few percent high. Let the suite keep its large buffers between runs.");
    }
    return notes;
  }

  Device& device_;
  Tracer& tracer_;
  FreedMemory& freed_;
  const Loop& loop_;
  const Plan& plan_;
  Evidence evidence_;
  Iterations first_;  // Of the shortest pass that the loop allows.
  EventScope scope_;
  std::vector<Sample> means_;
  std::set<std::string_view> at_risk_;
  Scrutiny scrutiny_ = Scrutiny::kLean;
  bool is_averaged_ = false;
  bool reports_time_ = false;
  bool has_long_iterations_ = false;
  bool ran_beside_clearing_ = false;
  int rounds_ = 0;
  Seconds start_{};
  Seconds round_start_{};
  Seconds in_loops_{};
  // Wall times in the latest pass.
  Seconds iteration_{};
  Seconds set_up_{};
};

}  // namespace

LoopEvidence CollectLoopEvidence(Device& device, Tracer& tracer, FreedMemory& freed,
                                 const Loop& loop, const Plan& plan) {
  return LoopSampler(device, tracer, freed, loop, plan).Run();
}

}  // namespace kernelgate::internal
