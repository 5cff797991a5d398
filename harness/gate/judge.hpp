#pragma once

#include <set>
#include <string>
#include <vector>

#include "result/limit.hpp"
#include "result/measurement.hpp"
#include "result/report.hpp"

namespace kernelgate::internal {

/// The limits that are set from outside the code.
struct Gate {
  std::vector<Limit> limits;  ///< From flags and the environment, for every row.
  std::vector<Rule> rules;
};

/// The gate's limits that apply to a row. One that CUPTI did not time is spared the limits on GPU
/// metrics that are meant for every row.
std::vector<const Limit*> LimitsFor(const Row& row, const Gate& gate);

/// The hardware counters that the gate limits or compares in a row. Any rule may apply to one whose
/// name is empty.
std::set<std::string> CountersFor(const Gate& gate, const std::string& name, std::string_view gpu);

/// Judges one limit. `measurement` is null for a CPU benchmark.
Check CheckLimit(const Limit& limit, const Row& row, const Measurement* measurement);

/// Completes a row from its measurement, and judges it by its own limits and the gate's.
/// The row comes with its name and any counters of the benchmark's own.
Row JudgeGpuRow(Row row, const Measurement& measurement, const Options::Values& options,
                const Gate& gate);

/// Judges a row that comes with its times and counters.
Row JudgeCpuRow(Row row, const Gate& gate);

/// The value of the Time column. Throws Error where it is missing or zero.
Seconds TimeColumn(const Measurement& measurement, const std::string& metric);

/// Whether any limit of the gate could apply to a GPU row of this name.
bool Gates(const Gate& gate, const std::string& name);

/// Whether the limit names something that only a GPU benchmark has.
bool NeedsGpu(const Limit& limit);

}  // namespace kernelgate::internal
