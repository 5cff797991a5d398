#pragma once

#include <set>
#include <string>
#include <vector>

#include "result/limit.hpp"
#include "result/report.hpp"

namespace kernelgate::internal {

/// The limits that are set from outside the code.
struct Gate {
  std::vector<Limit> limits;  ///< From flags and the environment, for every row.
  Rules rules{};

  bool empty() const { return limits.empty() && rules.all().empty(); }
  /// The limits that apply to an observation. See Rules::For for the `label`.
  std::vector<const Limit*> LimitsFor(const ObservationData& seen,
                                      const std::string& label = "") const;
  /// Whether any limit could apply to a GPU row of this name.
  bool Limits(const std::string& name) const;
  /// The metrics that it limits or compares in a row. If the name is empty, any rule may apply.
  std::vector<Metric> MetricsFor(const std::string& name, std::string_view gpu) const;
};

Check CheckLimit(const Limit& limit, const ObservationData& seen);

/// Holds an observation, live or stored, to the limits from its own code and to the gate's.
/// The verdicts that it already has can only get worse. See Rules::For for the `label`.
void Judge(const std::vector<Limit>& own, const Gate& gate, Judged& judged,
           const std::string& label = "");

}  // namespace kernelgate::internal
