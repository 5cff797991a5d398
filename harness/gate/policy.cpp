#include "gate/policy.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace kernelgate::internal {

Terms Policy::TermsFor(const Row& row) const {
  Terms terms{Tolerance::From(tolerance), {}, true};
  for (const Rule* rule : rules.For(row.id.name, row.id.gpu, row.label)) {
    if (rule->tolerance) terms.tolerance = Tolerance::From(rule->tolerance);
    if (rule->ignore_instructions) terms.compares_instructions = false;
    for (const Metric& metric : rule->compare) {
      if (rule->match != "*" || !metric.Spares(*row.observations.front()->observation))
        terms.requested.push_back(metric);
    }
  }
  return terms;
}

bool Policy::Accepts(const std::string& label) const {
  return std::any_of(accept.begin(), accept.end(),
                     [&](const std::string& glob) { return MatchesGlob(glob, label); });
}

const std::vector<Metric>& AlwaysCompared() {
  static const std::vector<Metric> metrics = [] {
    std::vector<Metric> found;
    for (const MetricDefinition& metric : MetricTable()) {
      if (metric.always_compared) found.emplace_back(metric.name);
    }
    return found;
  }();
  return metrics;
}

}  // namespace kernelgate::internal
