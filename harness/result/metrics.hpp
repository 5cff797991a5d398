#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.hpp"
#include "result/measurement.hpp"

namespace kernelgate::internal {

/// What a metric reads in a measurement.
struct Reading {
  double value = 0;           ///< Of a count or bytes, the largest in any call.
  std::vector<double> calls;  ///< Of a count or bytes, the value in each call.
  double bias = 0;            ///< The true value may be lower by up to this.
};

/// One of kernelgate's metrics, perhaps with a selector: `kernel_time[*gemm*]`.
class Metric {
 public:
  struct Definition;

  /// Nothing where the name is unknown. Throws Error for a selector that does not belong.
  static std::optional<Metric> Find(std::string_view text);

  /// Like Find, but an unknown name is an Error that suggests the nearest.
  static Metric Parse(std::string_view text);

  static std::vector<std::string> Names();

  const std::string& name() const { return name_; }
  const std::optional<std::string>& selector() const { return selector_; }
  Unit unit() const;

  /// Whether the selector, if any, matches an interned kernel name.
  bool Selects(std::string_view kernel) const;

  bool FollowsFromBreakdown() const;

  /// What a line of the breakdown adds to the metric.
  double ShareOf(const Work& work) const;

  /// Throws Error where the measurement holds no trustworthy value.
  Reading Read(const Measurement& measurement) const;

 private:
  Metric(const Definition& definition, std::string_view name, std::optional<std::string> selector);

  const Definition* definition_;
  std::string name_;
  std::optional<std::string> selector_;
  mutable std::map<std::string_view, bool> selected_;
};

/// Every metric that has a trustworthy value.
Values AllMetrics(const Measurement& measurement);

/// The smallest value of each count that varies from call to call.
Values LeastOfVaryingCounts(const Measurement& measurement);

/// Throws the Error for a name that is neither a metric nor one of `counters`.
[[noreturn]] void ThrowUnknownMetric(std::string_view text, std::vector<std::string> counters);

}  // namespace kernelgate::internal
