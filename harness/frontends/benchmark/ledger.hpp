#pragma once

#include <benchmark/benchmark.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kernelgate/detail/session.hpp"

namespace kernelgate::internal {

/// A measurement cannot be judged until Google Benchmark reports its run, with the counters that
/// the benchmark set afterwards. The ledger holds it meanwhile, and puts a ticket among those
/// counters: a counter whose name tells which measurement belongs to the run.
class Ledger {
 public:
  /// Adds the ticket and the metrics to the counters.
  void Enter(const Measured& measured, ::benchmark::UserCounters& counters);

  /// What a ticket among the counters stands for, or null.
  CaseOutcome* Find(const ::benchmark::UserCounters& counters);

  bool empty() const { return entries_.empty(); }
  void Clear() { entries_.clear(); }

 private:
  std::uint64_t tickets_given_ = 0;
  std::map<std::string, CaseOutcome> entries_;
};

/// The counters without those that only echo a metric.
Values SetByBenchmark(const ::benchmark::UserCounters& counters, const CaseOutcome& outcome);

/// Removes the tickets from the counters, and returns their names.
std::vector<std::string> TakeTickets(::benchmark::UserCounters& counters);

}  // namespace kernelgate::internal
