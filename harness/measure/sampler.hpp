#pragma once

#include <random>
#include <set>
#include <string_view>
#include <vector>

#include "measure/evidence.hpp"
#include "measure/plan.hpp"

namespace kernelgate::internal {

/// Only the first traces the calls that it reads.
enum class Clock : std::uint8_t {
  kRecords,       ///< CUPTI's.
  kLaunchEvents,  ///< Around each launch that tracing may slow.
  kCallEvents,    ///< Around the whole call.
  kHost,
};

/// Consecutive samples that one clock reads.
struct Block {
  Clock clock;
  int samples;
  std::set<std::string_view> kernels = {};  ///< Those that Clock::kLaunchEvents times.
};

/// What is sampled: a body, or a benchmark's own loop. Its functions throw GpuFault or Error.
class Subject {
 public:
  virtual ~Subject() = default;
  /// Does what comes before any sample, and returns for how long that has warmed the GPU up.
  virtual Seconds Start(Evidence& evidence) = 0;
  virtual void Run(const Block& block, Evidence& evidence) = 0;
  /// Traces one further call with call stacks, which would distort a time.
  virtual Attribution TraceCallers() = 0;
  /// The wall time of one of the latest samples, with all that goes with it.
  virtual Seconds pace() const = 0;
  /// A clock for the budget.
  virtual Seconds Now() = 0;
};

/// Takes rounds of samples. A round has a short block for each clock that can matter, in random
/// order, so that neither a cycle nor a drift favours one of them.
class Sampler {
 public:
  /// Warms the subject up. Both must outlive the sampler.
  Sampler(Subject& subject, const Plan& plan);

  void TakeRound();
  bool IsDone() const;
  /// With `must_call`, the subject makes one more call however long that takes.
  Evidence Finish(bool must_call = false);

 private:
  std::vector<Clock> ClocksThatMatter();
  Seconds Pace() const;
  int BlockSize(Clock clock);
  void Run(Clock clock);

  Subject& subject_;
  const Plan& plan_;
  Evidence evidence_;
  std::minstd_rand random_;
  std::set<std::string_view> slowed_kernels_;
  Seconds spent_{};
};

/// Rounds until the sampler is done.
Evidence CollectEvidence(Subject& subject, const Plan& plan);

}  // namespace kernelgate::internal
