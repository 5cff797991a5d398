#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "frontends/benchmark/outputs.hpp"

namespace kernelgate::internal {

/// One run of the chosen benchmarks. It goes on after one of them throws.
class Runner {
 public:
  /// `registered` is the number of all benchmarks. Throws Error where an output cannot be opened.
  Runner(Session& session, const std::vector<Registered>& chosen, std::size_t registered,
         const OwnReporters& reporters);
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner();

  /// Null outside RunBenchmarks.
  static Runner* Active();

  void RunAll();

  void Measure(::benchmark::State& state, const std::function<void()>& body,
               Options::Values options);

 private:
  void SetAsideUnrunnable();
  void RunSome();
  void OnFinished(Finished runs);
  void BlameCurrent(const Failure& failure);
  void GiveUp(const std::string& cause);
  [[noreturn]] void ExitAfterFault(const Failure& fault, const std::string& name);
  [[noreturn]] void AbandonProcess(const std::string& faulty);
  void CloseOutputs();

  Session& session_;
  std::deque<Registered> pending_;  // Unless repetitions are interleaved, the first is running.
  std::size_t registered_;
  bool interleaved_ = ::benchmark::FLAGS_benchmark_enable_random_interleaving;
  bool repetition_stopped_ = false;
  std::optional<Seconds> library_warm_up_;
  Ledger ledger_;
  Translator translator_{session_, ledger_};
  Outputs outputs_;
};

}  // namespace kernelgate::internal
