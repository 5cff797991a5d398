#pragma once

#include <map>
#include <string>
#include <vector>

#include "frontends/benchmark/collector.hpp"
#include "frontends/benchmark/ledger.hpp"
#include "frontends/benchmark/registry.hpp"

namespace kernelgate::internal {

inline constexpr const char* kNoOnGpu =
    "The benchmark calls Measure, but is not registered for it. Add ->Apply(kernelgate::OnGpu).";
inline constexpr const char* kNoMeasure =
    "The benchmark has OnGpu, but reported no measurement. Call kernelgate::Measure(state, body) "
    "in place of the loop over `state`, and do not clear state.counters after it.";

/// A benchmark's rows, and the runs that Google Benchmark's reporters should show for them.
struct Shown {
  std::vector<ShownRow> rows;  ///< One for each of `runs.singles`.
  Finished runs;
  bool on_gpu;
  /// Of an attached benchmark that used the GPU: its runs without our metrics.
  std::optional<Finished> untouched = std::nullopt;
};

/// Records Google Benchmark's runs as the session's rows, and corrects the runs by those rows.
class Translator {
 public:
  Translator(Session& session, Ledger& ledger) : session_(session), ledger_(ledger) {}

  Shown Record(const Registered& registered, Finished runs);
  /// For a benchmark of which Google Benchmark reports nothing.
  Shown RecordNotRun(const Registered& registered, const Failure& why);

 private:
  CaseOutcome OutcomeOf(const Registered& registered, const Run& run, bool hidden);
  ShownRow RecordSingle(const Registered& registered, const CaseOutcome& outcome, Run& run);
  ShownRow RecordOwnLoop(const Registered& registered, const CaseOutcome& outcome, Run& run);
  void CorrectAggregates(bool all_timed, Shown& shown);

  Session& session_;
  Ledger& ledger_;
  std::map<std::string, std::vector<Run>> families_;  // Those that ask for Complexity().
};

}  // namespace kernelgate::internal
