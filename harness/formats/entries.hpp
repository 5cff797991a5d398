#pragma once

#include <string>
#include <vector>

#include "result/row.hpp"

namespace kernelgate::internal {

/// A row as every report shows it: its observations and its change together, with one verdict.
/// Of a history, it has the newest values and the worst verdict.
struct Entry {
  Row row;  ///< Without observations where it is missing.
  Verdict verdict;
  const ObservationData* typical = nullptr;
  const Change* change = nullptr;  ///< The worst; in a history, that of the newest result.
  std::vector<double> runs = {};
  std::vector<std::string> messages = {};  ///< Why it did not simply pass.
  std::vector<std::string> details = {};   ///< The evidence and the causes.

  std::vector<const Change*> changes = {};  ///< Several where results were merged.
  Verdict own_verdict = verdict;            ///< Before a strict run fails what is unsure.

  std::optional<double> time() const;
  /// A time with its interval; by default the one above.
  std::optional<Estimate> estimate(const std::string& metric = "real_time") const;
  std::optional<double> old_time() const;
  std::optional<double> change_pct() const;
  /// That of the metric that decided its verdict.
  std::optional<double> headline_pct() const;
  std::optional<double> ValueOf(const char* metric) const;
  /// The counters that the benchmark set itself.
  Values own_counters() const;
  /// peak_bytes and leaked_bytes, where they are above zero; or the metrics of machine code.
  Values sizes() const;
  /// The verdict; for a pass that is news, "better", "new" or "waived".
  std::string_view status() const;
};

/// In the order of the rows. They point into the report.
std::vector<Entry> EntriesOf(const Report& report);

/// The worst first, and among equals the largest rise.
std::vector<Entry> WorstFirst(std::vector<Entry> entries);

/// An entry for a message that belongs to no row.
Entry EntryOfRun(const std::string& name, Verdict verdict, std::vector<std::string> messages);

}  // namespace kernelgate::internal
