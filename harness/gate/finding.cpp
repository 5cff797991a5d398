#include "gate/finding.hpp"

#include <fmt/format.h>

namespace kernelgate::internal {

std::string DescribeMove(Quantity now, double before) {
  const int digits = DigitsToTellApart(now, before);
  return fmt::format("{}, was {}{}", Format(now, digits), Format({before, now.unit}, digits),
                     PercentFrom(before, now.value));
}

std::string InPercent(double share) { return Format({100 * share, Unit::kPercent}, 2); }

Finding IfBothHave(const Metric& metric, const Sides& sides,
                   const std::function<Finding(Interval before, Interval after)>& compare) {
  const auto before = sides.before.Extent(metric);
  const auto after = sides.after.Extent(metric);
  const bool by_default = metric.definition().held != MetricDefinition::Held::kOnRequest;
  const char* const who = by_default && !metric.selector() ? "The gate" : "A rule";
  if (const auto* const absent = std::get_if<Absent>(&after)) {
    return {Change::Kind::kIncomparable, fmt::format("{} compares {}, which the row lacks: {}", who,
                                                     metric.text(), absent->reason)};
  }
  if (const auto* const absent = std::get_if<Absent>(&before)) {
    return {absent->was_measured ? Change::Kind::kUnsure : Change::Kind::kIncomparable,
            fmt::format("{} compares {}, which the baseline lacks. Update the baseline.", who,
                        metric.text())};
  }
  return compare(std::get<Interval>(before), std::get<Interval>(after));
}

}  // namespace kernelgate::internal
