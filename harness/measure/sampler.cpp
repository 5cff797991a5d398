#include "measure/sampler.hpp"

#include <algorithm>
#include <cmath>

#include "measure/hidden_work.hpp"
#include "measure/overheads.hpp"
#include "measure/stopping.hpp"

namespace kernelgate::internal {
namespace {

using namespace std::chrono_literals;

constexpr double kSmallestBlock = 8;  // In calls, where the budget allows.
constexpr double kLargestBlock = 256;

}  // namespace

Sampler::Sampler(Subject& subject, const Plan& plan)
    : subject_(subject), plan_(plan), random_(plan.seed) {
  evidence_.is_sustained = plan.is_sustained();
  Seconds warmed = subject.Start(evidence_);
  // The pace of the first call is that of loading and compiling, so the blocks grow.
  for (double most = 1; warmed < plan.warm_up; most = std::min(4 * most, kLargestBlock)) {
    const double calls = std::clamp((plan.warm_up - warmed) / subject.pace(), 1.0, most);
    const Seconds begin = subject.Now();
    Evidence unused;
    subject.Run({Clock::kHost, static_cast<int>(calls)}, unused);
    warmed += subject.Now() - begin;
  }
}

void Sampler::TakeRound() {
  if (StoppingRule(plan_, evidence_, Pace()).IsExhausted(spent_)) return;
  // The first records tell which other clocks can matter.
  const bool is_first = evidence_.samples.empty();
  if (is_first) Run(Clock::kRecords);
  if (!DidWork(evidence_.samples)) return;
  std::vector<Clock> clocks = ClocksThatMatter();
  if (!is_first) clocks.push_back(Clock::kRecords);
  std::shuffle(clocks.begin(), clocks.end(), random_);
  for (const Clock clock : clocks) Run(clock);
}

bool Sampler::IsDone() const {
  return !DidWork(evidence_.samples) || StoppingRule(plan_, evidence_, Pace()).IsMetBy(spent_);
}

// A clock matters if tracing could have added a part of the precision to the time that it bounds.
std::vector<Clock> Sampler::ClocksThatMatter() {
  const std::vector<Sample>& calls = evidence_.samples;
  const double negligible = plan_.precision / 4;
  bool needs_whole_calls = EndsLate(calls);
  bool needs_host = false;
  for (const Sample& call : calls) {
    Seconds added = MostDelay(call) + 100us;  // CUPTI also delays the first launch of a call.
    for (const Work& work : call.work) {
      const Seconds bias = MostBias(work, call, evidence_.gpu);
      added += bias;
      if (bias <= negligible * work.time) continue;
      needs_whole_calls = needs_whole_calls || work.in_graph > 0 || call.overlapped() > 0s;
      if (work.in_graph == 0 && bias > kEventResolution * work.count)
        slowed_kernels_.insert(work.key.name);
    }
    needs_host = needs_host || added > negligible * call.host_time;
  }
  std::vector<Clock> clocks;
  if (!slowed_kernels_.empty()) clocks.push_back(Clock::kLaunchEvents);
  // A loop is one long call to the host's clock, which then bounds it as closely as events would.
  if (needs_whole_calls && evidence_.origin == Origin::kMeasure)
    clocks.push_back(Clock::kCallEvents);
  if (needs_host && !plan_.needs_only_gpu_time) clocks.push_back(Clock::kHost);
  return clocks;
}

Seconds Sampler::Pace() const {
  const Untraced& untraced = evidence_.untraced;
  const std::size_t taken = evidence_.samples.size() + untraced.host_times.size() +
                            untraced.launches.size() + untraced.whole_calls.size();
  return taken > 0 ? std::max<Seconds>(spent_ / taken, 1us) : subject_.pace();
}

int Sampler::BlockSize(Clock clock) {
  const StoppingRule rule(plan_, evidence_, Pace());
  const auto iterations = static_cast<double>(evidence_.iterations);
  const auto taken = static_cast<double>(evidence_.samples.size());
  // Long enough to be worth a change of clock, and at the power limit to give the GPU no rest.
  Seconds length =
      std::clamp<Seconds>(plan_.warm_up / 30, 600us * std::min(1.0, plan_.fineness()), 100ms);
  // Only calls in a row are sure to meet work that comes in every Nth.
  if (plan_.looks_for_rare_calls && taken == 0) length = 15ms;
  const double fewest = taken == 0 ? plan_.calls_for_precision() : kSmallestBlock;
  // Within the budget blocks grow, since a change of clock costs as much as several calls.
  const double grown = std::min(taken, (rule.budget() - spent_) / Pace()) / 4;
  double size = std::max({length / subject_.pace(), fewest / iterations, grown});
  // Blocks of one size could meet the same part of a cycle every time.
  size *= std::uniform_real_distribution(1.0, 1.4)(random_);
  // It leaves time for the other clocks.
  const Seconds room = std::min(rule.budget(), rule.ceiling() - spent_) / (taken == 0 ? 2 : 4);
  size = std::min({size, kLargestBlock, room / Pace()});
  if (clock == Clock::kRecords) {
    size = std::max(size, std::ceil(kFewestSamples / iterations) - taken);
    if (plan_.samples) size = std::min(size, *plan_.samples - taken);
  }
  return static_cast<int>(std::max(1.0, size));
}

void Sampler::Run(Clock clock) {
  const Seconds begin = subject_.Now();
  subject_.Run({clock, BlockSize(clock), slowed_kernels_}, evidence_);
  spent_ += subject_.Now() - begin;
}

Evidence Sampler::Finish(bool must_call) {
  const Sample& fullest = evidence_.samples.at(evidence_.fullest);
  const std::uint64_t calls = fullest.activities() + fullest.waits + fullest.allocations;
  // At a coarse precision, only what may be a stray call is worth its caller's name.
  const bool is_worth_it = fullest.host_time <= 100ms && !plan_.needs_only_gpu_time &&
                           calls > (plan_.fineness() < 1 ? 1U : 0U);
  if (must_call || is_worth_it) {
    Attribution traced = subject_.TraceCallers();
    if (traced.samples.front().CountsEqual(fullest)) evidence_.log = std::move(traced.log);
  }
  return std::move(evidence_);
}

Evidence CollectEvidence(Subject& subject, const Plan& plan) {
  Sampler sampler(subject, plan);
  do {
    sampler.TakeRound();
  } while (!sampler.IsDone());
  return sampler.Finish();
}

}  // namespace kernelgate::internal
