#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "result/report.hpp"

namespace kernelgate::internal {

/// Every row of one benchmark on one model of GPU in one cache mode, over repetitions and
/// processes.
struct Series {
  std::string name;  ///< With "#2" and so on where benchmarks share a name.
  std::vector<const Row*> rows;

  /// The row whose time lies in the middle; any row where none has a time.
  const Row& Typical() const;

  /// One value for each process: the median of its repetitions. Rows without a value are left out.
  std::vector<double> Observe(const std::function<std::optional<double>(const Row&)>& value) const;

  /// Observe for the Time column. A row that stands for several processes gives each one's.
  std::vector<double> Times() const;

  bool Has(Verdict verdict) const;

  /// Empty where it was not recorded.
  std::string_view gpu() const;
};

/// In the order of the rows, which must outlive the series.
std::vector<Series> GroupRows(const std::vector<Row>& rows);

}  // namespace kernelgate::internal
