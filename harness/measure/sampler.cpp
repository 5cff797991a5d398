#include "measure/sampler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/statistics.hpp"
#include "measure/bias.hpp"
#include "measure/call_runner.hpp"
#include "measure/hidden_work.hpp"
#include "measure/precision.hpp"
#include "measure/slowdown.hpp"
#include "trace/attribution.hpp"

namespace kernelgate::internal {
namespace {

using namespace std::chrono_literals;

constexpr int kFewestInRound = 3;  // Holds even against the cap.
constexpr int kMostInRound = 256;
constexpr int kSizesOfRounds = 11;

constexpr Seconds kLongestToLog = 100ms;

// A warm-up of this length is meant to bring the GPU to its power limit.
bool IsSustained(const Plan& plan) { return plan.warm_up > 40ms; }

// A round of such calls has enough of them to be the only one.
constexpr Seconds kLongestShortCall = 500us;

// The GPU rests between rounds. After a long warm-up they are long too, or a GPU at its power limit
// would recover in those rests.
// Two bodies take short turns, so that whatever drifts weighs on both alike.
Seconds RoundTime(const Plan& plan, bool takes_turns) {
  return std::clamp<Seconds>(plan.warm_up / 10, takes_turns ? 1500us : 4ms, 300ms);
}

Seconds DefaultCap(Seconds call, Seconds round, Precision precision) {
  const Seconds cap = std::clamp<Seconds>(std::max(100 * call, 4 * round), 35ms, 1s);
  return precision.Extended(cap);
}

// How many untraced calls of each kind to make.
struct CheckSize {
  int on_host;
  int whole_calls;
  int with_timed_launches;
};

int CallsIn(Seconds time, Seconds call, int fewest) {
  return static_cast<int>(std::clamp<double>(std::floor(time / call), fewest, kMostInRound));
}

template <typename Value>
void Append(const std::vector<Value>& more, std::vector<Value>& values) {
  values.insert(values.end(), more.begin(), more.end());
}

class Sampler {
 public:
  Sampler(Device& device, Tracer& tracer, const Body& body, const Plan& plan,
          const Calibration& calibration, bool takes_turns)
      : device_(device),
        tracer_(tracer),
        plan_(plan),
        takes_turns_(takes_turns),
        round_time_(RoundTime(plan, takes_turns)),
        runner_(device, tracer, body, plan) {
    evidence_.calibration = calibration;
    evidence_.precision = plan.precision;
  }

  void Start() {
    evidence_.cache = plan_.cache;
    evidence_.gpu = device_.Prepare(plan_.cache);
    evidence_.has_reset = static_cast<bool>(plan_.reset);
    runner_.set_scrutiny(Scrutiny::kWatchful);
    WarmUp();
    runner_.set_scrutiny(Scrutiny::kLean);
    runner_.CheckSamples();
  }

  // Takes a round, unless the samples or the time are used up.
  void TakeTurn() {
    if (IsExhausted()) return;
    turn_start_ = Now();
    const bool is_enclosed = is_warm_ && HasShortCalls();
    ChooseRoundSize();
    // Untraced calls on both sides of a round keep a drift from being taken for bias.
    const CheckSize on_each_side = SizeOfCheckOnEachSide();
    if (is_enclosed) Check(on_each_side);
    SampleRound();
    Check(is_enclosed ? on_each_side : SizeOfCheckAfterRound());
    is_warm_ = true;
    earlier_turns_ = Elapsed();
  }

  bool IsDone() const {
    if (IsExhausted()) return true;
    const Precision precision = plan_.precision;
    if (plan_.samples || NeedsSecondLook() || evidence_.samples.size() < precision.FewestSamples())
      return false;
    if (earlier_turns_ < precision.Relaxed(kTimeFloor) && !IsPlain()) return false;
    return precision.IsMetBy(TimesOf(evidence_.samples)) && KnowsBiasOfKernels() &&
           KnowsBiasOfWholeCalls();
  }

  // With `must_call`, the body makes the last call however long that takes.
  void EndCalls(bool must_call) {
    if (must_call || IsWorthLogging()) LogOneCall();
    runner_.CheckOutput(AfterCall::kLast);
  }

  Evidence Finish() {
    evidence_.Observe(device_, tracer_);
    return std::move(evidence_);
  }

 private:
  // This clock stands still while the output is checked.
  Seconds Now() { return tracer_.Now().steady - runner_.time_in_checks(); }
  Seconds Elapsed() { return earlier_turns_ + (Now() - turn_start_); }

  Seconds Cap() const {
    return plan_.max_time.value_or(plan_.samples ? Seconds::max()
                                                 : DefaultCap(call_, round_time_, plan_.precision));
  }

  bool HasShortCalls() const { return call_ < kLongestShortCall && !IsSustained(plan_); }

  // Whether every call did the same work on one stream, with nothing that needs a longer look.
  bool IsPlain() const {
    if (takes_turns_ || IsSustained(plan_) || !plan_.output_checks.empty()) return false;
    const auto has_slow_call = [](const std::vector<double>& times, Seconds jitter) {
      return !times.empty() && Quantile(times, 1) > 1.5 * MiddleMean(times) + jitter.count();
    };
    const std::vector<double>& on_host = evidence_.untraced.host_times;
    const std::vector<double>& clocks = evidence_.sm_clocks;
    return evidence_.bias_check != BiasCheck::kWholeCall && AllCountsEqual(evidence_.samples) &&
           !EndsLate(evidence_.samples) && !has_slow_call(TimesOf(evidence_.samples), 5us) &&
           !has_slow_call(on_host, 50us) && Quantile(clocks, 0) > 0.98 * Quantile(clocks, 1) &&
           (plan_.needs_only_gpu_time || on_host.size() >= kEnoughCalls);
  }

  // After a change of mode the first call is slow to launch and finds cold instruction caches.
  int LeadCalls() const { return call_ < 4ms ? 1 : 0; }

  // What a round costs for each of its samples, in calls.
  double CostPerSample() const { return evidence_.bias_check == BiasCheck::kNotNeeded ? 1.5 : 2.5; }

  Batch TimedTrace(int unmeasured, int measured) {
    Batch batch = runner_.Trace(unmeasured, measured);
    call_ = std::max<Seconds>(runner_.call_time(), 1us);
    return batch;
  }

  // The check only ever moves on to a more general one, and then starts afresh.
  void WidenCheck(const std::vector<Sample>& samples) {
    if (IsSustained(plan_)) return;
    evidence_.bias_check =
        std::max(evidence_.bias_check, ChooseCheck(samples, evidence_.gpu, at_risk_));
  }

  void WarmUp() {
    // The first call loads and compiles, so only its time on the device counts as warming up. Nor
    // does it choose the check, as it may set things up on other streams.
    Seconds warmed = evidence_.first_call = Attribute(TimedTrace(0, 1)).samples.front().gpu_time;
    runner_.CheckOutput(AfterCall::kFirst);
    for (int most = 1; warmed < plan_.warm_up; most = std::min(most * 4, kMostInRound)) {
      const Seconds begin = Now();
      // A lone call does not show the pace of many.
      const int fewest = is_warm_ && HasShortCalls() ? kFewestInRound : 1;
      const int calls = std::min(most, CallsIn(plan_.warm_up - warmed, call_, fewest));
      WidenCheck(Attribute(TimedTrace(0, calls)).samples);
      warmed += Now() - begin;
      is_warm_ = true;
    }
    if (is_warm_) evidence_.sm_clocks.push_back(runner_.sm_clock());
  }

  void ChooseRoundSize() {
    const Seconds share = (Cap() - Elapsed()) / CostPerSample() - LeadCalls() * call_;
    // A coarse precision starts with short rounds. A limit on a count gets a long one, as only
    // calls in a row are sure to meet work that comes in every Nth.
    const double part = plan_.has_count_limit && rounds_ == 0 && HasShortCalls()
                            ? kTimeFloor / round_time_
                            : std::min(1.0, plan_.precision.Effort() * (rounds_ + 1));
    const int fewest = rounds_ == 0 && HasShortCalls() && !takes_turns_
                           ? static_cast<int>(plan_.precision.FewestSamples())
                           : kFewestInRound;
    // Rounds of one size could meet the same part of a body's cycle every time.
    const int wanted = CallsIn(part * round_time_, call_, fewest) + rounds_++ % kSizesOfRounds;
    round_size_ = std::min(wanted, CallsIn(share, call_, kFewestInRound));
    if (NeedsSecondLook())
      round_size_ =
          std::max(round_size_, static_cast<int>(kEnoughCalls - evidence_.samples.size()));
    if (plan_.samples) {
      round_size_ =
          std::min(round_size_, *plan_.samples - static_cast<int>(evidence_.samples.size()));
    }
  }

  void SampleRound() {
    InBatches(round_size_, [&](int calls) { return TimedTrace(LeadCalls(), calls); });
    evidence_.sm_clocks.push_back(runner_.sm_clock());
    WidenCheck(evidence_.samples);
    // Counts that vary may mean a refused launch, so watch every call from here on.
    if (!AllCountsEqual(evidence_.samples)) runner_.set_scrutiny(Scrutiny::kWatchful);
  }

  // At a coarse precision, only what may be a stray call is worth its caller's name.
  bool IsWorthLogging() const {
    const Sample& call = evidence_.samples[evidence_.fullest];
    const bool is_one_launch = call.activities() == 1 && call.waits + call.allocations == 0;
    return call_ <= kLongestToLog && !plan_.needs_only_gpu_time &&
           !(is_one_launch && plan_.precision.Effort() < 1);
  }

  // Call stacks would distort the times, so a further call takes them.
  void LogOneCall() {
    runner_.set_scrutiny(Scrutiny::kExplaining);
    Attribution explained = Attribute(runner_.Trace(0, 1));
    if (explained.samples.front().CountsEqual(evidence_.samples[evidence_.fullest]))
      evidence_.log = std::move(explained.log);
  }

  CheckSize SizeOfCheckAfterRound() {
    const Seconds left = Cap() - Elapsed() - LeadCalls() * call_;
    const int calls = std::min(round_size_, CallsIn(left / 1.5, call_, 1));
    return {std::max(1, calls / 2), std::max(1, calls / 3), calls};
  }

  // The two sides of one round are enough to prove a bias. To know its size takes more.
  CheckSize SizeOfCheckOnEachSide() const {
    const int calls =
        std::min(round_size_, std::clamp(round_size_ / 6, static_cast<int>(kEnoughCalls) / 2, 16));
    if (!KnowsBiasOfWholeCalls()) return {calls, std::max(calls, round_size_ / 3), calls};
    if (timed_call_ == 0s || KnowsBiasOfKernels()) return {calls, calls, calls};
    const int affordable = CallsIn((Cap() - earlier_turns_) / 4, timed_call_, 1);
    return {calls, calls, std::max(calls, std::min(round_size_ / 2, affordable))};
  }

  void Check(CheckSize size) {
    if (IsSustained(plan_)) return;
    Untraced& untraced = evidence_.untraced;
    const bool of_whole_calls = evidence_.bias_check == BiasCheck::kWholeCall;
    if (of_whole_calls) {
      // The first traced launch of a batch can take 200 us, which only events leave out.
      const int lead = device_.TimesWholeCallsOnHost() ? LeadCalls() : 0;
      Append(runner_.TimeWholeCalls(TraceMode::kConcurrent, lead, size.whole_calls),
             untraced.traced_whole_calls);
    }
    Append(runner_.TimeOnHost(LeadCalls(), plan_.needs_only_gpu_time ? 0 : size.on_host),
           untraced.host_times);
    if (of_whole_calls || (!evidence_.samples.empty() && EndsLate(evidence_.samples))) {
      Append(runner_.TimeWholeCalls(TraceMode::kCallsOnly, 0, size.whole_calls),
             untraced.whole_calls);
    }
    if (evidence_.bias_check == BiasCheck::kEachKernel) {
      const Seconds begin = Now();
      Append(runner_.TimeLaunches(at_risk_, size.with_timed_launches), untraced.launches);
      timed_call_ = (Now() - begin) / size.with_timed_launches;
    }
  }

  // Untraced launches must be precise only where a correction may rest on them.
  bool KnowsBiasOfKernels() const {
    if (evidence_.bias_check != BiasCheck::kEachKernel) return true;
    std::vector<double> sums;
    for (const std::vector<Work>& call : evidence_.untraced.launches) {
      if (!call.empty()) sums.push_back(0);
      for (const Work& kernel : call) sums.back() += kernel.time.count();
    }
    const Precision precision = plan_.precision;
    if (sums.size() < kEnoughCalls) return false;
    const Slowdown bias = LargestKernelBias(evidence_);
    const double negligible = precision.share() / 2;
    if (bias.proven + bias.possible <= negligible) return true;
    // A corrected time also has the error of the calibration.
    const Precision needed = bias.proven > negligible ? precision.ForPart() : precision;
    return sums.size() >= precision.FewestSamples() && needed.IsMetBy(sums);
  }

  bool KnowsBiasOfWholeCalls() const {
    const std::vector<double>& traced = evidence_.untraced.traced_whole_calls;
    const std::vector<double>& untraced = evidence_.untraced.whole_calls;
    if (traced.empty()) return true;
    // The untraced calls of one round may all have met the light part of a body's cycle.
    if (traced.size() < 2 * kEnoughCalls && MiddleMean(traced) > 1.01 * MiddleMean(untraced))
      return false;
    // A few stalls of the host can drown even a large bias. A spread that lasts is the body's own.
    const auto is_steady = [](const std::vector<double>& times) {
      return StandardError(times) <= 0.05 * MiddleMean(times);
    };
    return (is_steady(traced) && is_steady(untraced)) ||
           traced.size() >= 3 * plan_.precision.FewestSamples();
  }

  // A long call may hold a million launches, so its records are not left to pile up.
  void InBatches(int calls, const std::function<Batch(int)>& trace) {
    const int batch_size = call_ < round_time_ ? calls : 1;
    for (int taken = 0; taken < calls; taken += batch_size) evidence_.Add(trace(batch_size));
  }

  // The default cap leaves a long body few calls. That is enough only if they all agree.
  bool NeedsSecondLook() const {
    const std::vector<Sample>& samples = evidence_.samples;
    if (plan_.max_time || samples.empty() || samples.size() >= kEnoughCalls) return false;
    const auto disagree = [](const std::vector<double>& times) {
      return Quantile(times, 0) < 0.95 * Quantile(times, 1);
    };
    std::vector<double> on_host = TimesOf(samples, &Sample::host_time);
    Append(evidence_.untraced.host_times, on_host);
    return disagree(TimesOf(samples)) || disagree(on_host);
  }

  bool IsExhausted() const {
    const std::size_t taken = evidence_.samples.size();
    if (plan_.samples && taken >= static_cast<std::size_t>(*plan_.samples)) return true;
    if (taken == 0 || NeedsSecondLook()) return false;
    const Seconds smallest_round = (kFewestInRound + LeadCalls()) * CostPerSample() * call_;
    return earlier_turns_ + smallest_round > Cap();
  }

  Device& device_;
  Tracer& tracer_;
  const Plan& plan_;
  const bool takes_turns_;
  const Seconds round_time_;
  CallRunner runner_;
  Evidence evidence_;
  std::set<std::string_view> at_risk_;
  Seconds turn_start_{};
  Seconds earlier_turns_{};
  Seconds call_{};        // The wall time of one call, with its Reset and flush.
  Seconds timed_call_{};  // The same with its launches timed by events.
  bool is_warm_ = false;  // Whether any call has followed the first.
  int rounds_ = 0;
  int round_size_ = 0;
};

Contest SampleInTurns(Device& device, Tracer& tracer, const Body& body, const Plan& plan,
                      const Calibration& calibration) {
  Sampler own(device, tracer, body, plan, calibration, plan.rival.has_value());
  // The first check comes before the rival can have left the right output in the same place.
  own.Start();
  Plan rival_plan = plan;
  std::optional<Sampler> rival;
  if (plan.rival) {
    rival_plan.output_checks.clear();
    rival_plan.body_name = fmt::format("The body of Versus '{}'", plan.rival->name);
    rival.emplace(device, tracer, plan.rival->body, rival_plan, calibration, true).Start();
  }
  do {
    if (rival) rival->TakeTurn();
    own.TakeTurn();
  } while (!own.IsDone() || (rival && !rival->IsDone()));
  own.EndCalls(rival.has_value());
  return {own.Finish(), rival ? std::optional(rival->Finish()) : std::nullopt};
}

void AdoptBiasCheck(Evidence check, Evidence& evidence) {
  evidence.bias_check = check.bias_check;
  evidence.checked = std::move(check.samples);
  evidence.untraced = std::move(check.untraced);
  evidence.first_call = check.first_call;
}

}  // namespace

Evidence TraceOnce(Device& device, Tracer& tracer, const Body& body, Plan plan) {
  Evidence evidence;
  evidence.cache = plan.cache;
  try {
    device.Prepare(plan.cache);
  } catch (const Error& error) {
    evidence.why_untimed = fmt::format("{} Times are invalid; counts still stand.", error.what());
    plan.cache = CacheMode::kHot;
  }
  CallRunner runner(device, tracer, body, plan);
  runner.set_scrutiny(Scrutiny::kExplaining);
  evidence.sampling = Sampling::kOnce;
  evidence.Add(runner.Trace(0, 1));
  runner.CheckOutput(AfterCall::kFirst);
  evidence.sm_clocks.push_back(runner.sm_clock());
  evidence.Observe(device, tracer);
  return evidence;
}

Contest CollectEvidence(Device& device, Tracer& tracer, const Body& body, const Plan& plan,
                        const Calibration& calibration) {
  if (!IsSustained(plan)) return SampleInTurns(device, tracer, body, plan, calibration);

  // At the power limit the clock swings by more than most bias, so that is checked beforehand.
  Plan brief = plan;
  brief.warm_up = Plan().warm_up;
  brief.samples.reset();
  Contest check = SampleInTurns(device, tracer, body, brief, calibration);
  Contest contest = SampleInTurns(device, tracer, body, plan, calibration);
  AdoptBiasCheck(std::move(check.own), contest.own);
  if (check.rival && contest.rival) AdoptBiasCheck(std::move(*check.rival), *contest.rival);
  return contest;
}

}  // namespace kernelgate::internal
