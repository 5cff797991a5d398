#pragma once

#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "result/metrics.hpp"
#include "result/report.hpp"

namespace kernelgate::internal {

/// What makes observations those of one row. An empty executable or GPU was not recorded.
struct RowId {
  std::string executable;
  std::string name;
  std::string parent;  ///< The test that made the row, if any.
  std::string gpu;
  CacheMode cache;
  int occurrence;  ///< 2 for the second benchmark of the same name, and so on.

  /// The benchmark or test to run for it.
  const std::string& case_name() const { return parent.empty() ? name : parent; }
  /// For sorting and lookup. The name already tells the parent.
  auto Key() const { return std::tuple(executable, gpu, name, cache, occurrence); }
};

/// One benchmark, test or program, over all its repetitions and processes.
struct Row {
  RowId id;
  std::string label;  ///< The name, made unique among namesakes: "Add#2".
  std::vector<const Judged*> observations;
  /// Of its test, where that failed: it may have found the output of this row wrong.
  const Failure* parent_failure = nullptr;

  /// The observation whose time lies in the middle; the first where none has a time.
  const ObservationData& Typical() const;
  /// The first observation with the worst verdict. Reruns repeat a failure with slightly other
  /// figures, so this one speaks for all.
  const Judged& Worst() const;
  /// The worst failure of any observation; or else that of its test, or null.
  const Failure* failure() const;

  /// One value for each process: the median of its repetitions. A count is that of the mean call.
  /// Observations without the metric are left out.
  std::vector<double> PerProcess(const Metric& metric) const;
  /// In how many processes it was measured.
  std::size_t Runs() const;
  /// The median of Host::launch_cost.
  Seconds LaunchCost() const;
  /// PerProcess for the Time column.
  std::vector<double> Times() const;
  /// The smallest and largest value in any call of any process, or why one of them has none.
  std::variant<Interval, Absent> Extent(const Metric& metric) const;
};

/// In the order of the observations, which must outlive the rows.
std::vector<Row> GroupIntoRows(const std::vector<Judged>& observations);

}  // namespace kernelgate::internal
