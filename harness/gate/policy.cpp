#include "gate/policy.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "result/hardware_counters.hpp"

namespace kernelgate::internal {
namespace {

// A percentage replaces the share; a time replaces both parts.
Tolerance ToleranceFrom(const std::optional<Quantity>& given) {
  if (!given) return kToleranceOfTime;
  if (given->unit == Unit::kSeconds) return {0, given->value};
  return {given->value / 100, kToleranceOfTime.amount};
}

}  // namespace

bool Terms::HoldsByDefault(const Metric& metric) const {
  return !Ignores(metric.text()) &&
         std::none_of(requested.begin(), requested.end(),
                      [&](const Metric& one) { return one.text() == metric.text(); });
}

// The later rule decides.
Terms Policy::TermsFor(const Row& row) const {
  Terms terms{ToleranceFrom(tolerance), {}, {}};
  std::vector<Metric>& requested = terms.requested;
  for (const Rule* rule : rules.For(row.id.name, row.id.gpu, row.label)) {
    if (rule->tolerance) terms.tolerance = ToleranceFrom(rule->tolerance);
    for (const Metric& metric : rule->ignore) terms.ignored.merge(CoveredBy(metric));
    requested.erase(std::remove_if(requested.begin(), requested.end(),
                                   [&](const Metric& one) { return terms.Ignores(one.text()); }),
                    requested.end());
    for (const Metric& metric : rule->compare) {
      if (rule->match == "*" && metric.Spares(*row.observations.front()->observation)) continue;
      // A kernel that spins has no steady count, whichever rule asks for it.
      if (metric.text() != kInstructions) terms.ignored.erase(metric.text());
      if (terms.HoldsByDefault(metric)) requested.push_back(metric);
    }
  }
  return terms;
}

bool Policy::Accepts(const std::string& label) const {
  return std::any_of(accept.begin(), accept.end(),
                     [&](const std::string& glob) { return MatchesGlob(glob, label); });
}

const std::vector<Metric>& CountsHeldByDefault() {
  static const std::vector<Metric> metrics = [] {
    std::vector<Metric> found;
    for (const MetricDefinition& metric : MetricTable()) {
      if (metric.kind == Metric::Kind::kCount && metric.held != MetricDefinition::Held::kOnRequest)
        found.emplace_back(metric.name);
    }
    return found;
  }();
  return metrics;
}

std::set<std::string> CoveredBy(const Metric& ignored) {
  const std::string& name = ignored.text();
  if (name == "cpu_time") return {name, "host_time"};
  if (name == "memcpy_count") return {name, "h2d_count", "d2h_count", "d2d_count", "p2p_count"};
  if (name != "memcpy_bytes") return {name};
  return {name, "h2d_bytes", "d2h_bytes", "d2d_bytes", "p2p_bytes", "pageable_bytes"};
}

}  // namespace kernelgate::internal
