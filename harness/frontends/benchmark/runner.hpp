#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "frontends/benchmark/ledger.hpp"
#include "frontends/benchmark/outputs.hpp"
#include "gate/unused_rules.hpp"
#include "session/harness.hpp"

namespace kernelgate::internal {

/// One run of the chosen benchmarks. It goes on after one of them throws.
class Runner {
 public:
  /// Throws Error where an output cannot be opened.
  Runner(Harness& harness, const std::vector<Registered>& all,
         const std::vector<Registered>& chosen);
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner();

  /// Null outside RunBenchmarks.
  static Runner* Active();

  /// Returns the exit code.
  int RunAll();

  void Measure(::benchmark::State& state, const Body& body, Options::Values options);

 private:
  void SetAsideUnrunnable();
  void RunSome();
  void OnFinished(Finished runs);
  void Record(const Judged& judged);
  void BlameCurrent(const std::string& reason);
  void GiveUp(const std::string& cause);
  int Finish();

  Harness& harness_;
  Catalogue catalogue_;
  std::deque<Registered> pending_;  // Unless repetitions are interleaved, the first is running.
  bool interleaved_ = ::benchmark::FLAGS_benchmark_enable_random_interleaving;
  bool repetition_stopped_ = false;
  std::optional<Seconds> library_warm_up_;
  Ledger ledger_;
  Outputs outputs_;
  Report report_;
};

}  // namespace kernelgate::internal
