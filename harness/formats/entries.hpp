#pragma once

#include <string>
#include <vector>

#include "gate/series.hpp"

namespace kernelgate::internal {

/// One benchmark as every report shows it: its rows and its change together.
struct Entry {
  std::string name;
  std::string executable;
  std::string gpu;
  Verdict verdict = Verdict::kPass;
  Series series;  ///< Without rows where the benchmark is missing.
  const Row* typical = nullptr;
  const Change* change = nullptr;
  std::vector<double> runs;
  std::vector<std::string> messages;  ///< Why it did not simply pass.
  std::vector<std::string> details;   ///< The evidence and the causes.

  std::optional<double> time() const;
  std::optional<double> old_time() const;
  std::optional<double> change_pct() const;

  /// The verdict; for a pass that is news, "better", "new" or "waived".
  std::string_view status() const;
};

/// The worst first, and among equals the largest rise. They point into the report.
std::vector<Entry> EntriesOf(const Report& report);

}  // namespace kernelgate::internal
