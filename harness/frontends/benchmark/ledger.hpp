#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "frontends/benchmark/collector.hpp"
#include "frontends/benchmark/registry.hpp"
#include "gate/judge.hpp"

namespace kernelgate::internal {

inline constexpr const char* kNoOnGpu =
    "The benchmark calls Measure, but is not registered for it. Add ->Apply(kernelgate::OnGpu).";
inline constexpr const char* kNoMeasure =
    "The benchmark has OnGpu, but reported no measurement. Call kernelgate::Measure(state, body) "
    "in place of the loop over `state`, and do not clear state.counters after it.";

/// A benchmark's rows, and the runs that Google Benchmark's reporters should show for them.
struct Judged {
  std::vector<Row> rows;  ///< One for each of `runs.singles`.
  Finished runs;
  bool on_gpu = false;
};

/// A benchmark that has no measurement at all, and why.
Judged NotRun(const Registered& registered, const Measurement& why);

/// Holds each measurement until Google Benchmark reports its run, whose counters it needs to be
/// judged. A counter named after the entry ties the two together.
class Ledger {
 public:
  explicit Ledger(const Gate& gate) : gate_(gate) {}

  /// Sets the state's counters and returns its time.
  Seconds Enter(Measurement measurement, const Options::Values& options,
                ::benchmark::UserCounters& counters);

  /// The measurement that these counters already stand for, or null.
  Measurement* Find(const ::benchmark::UserCounters& counters);

  bool empty() const { return entries_.empty(); }
  void Clear() { entries_.clear(); }

  Judged Judge(const Registered& registered, Finished runs);

 private:
  struct Entry {
    Measurement measurement;
    Options::Values options;
  };

  Row JudgeSingle(const Registered& registered, Run& run, bool hidden);
  void CorrectAggregates(Judged& judged);

  const Gate& gate_;
  std::uint64_t entered_ = 0;
  std::map<std::string, Entry> entries_;
  std::map<std::string, std::vector<Run>> families_;  // Those that ask for Complexity().
};

}  // namespace kernelgate::internal
