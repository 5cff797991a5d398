#include "result/limit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "base/text.hpp"
#include "kernelgate/error.hpp"

namespace kernelgate::internal {
namespace {

constexpr std::array<std::string_view, 6> kSymbols = {"<", "<=", "==", "!=", ">=", ">"};

void AdoptUnit(Limit& limit) {
  const Unit unit = limit.metric.unit();
  if (limit.metric.kind() == Metric::Kind::kHardware) {
    // As CUPTI gives them, its times are plain nanoseconds and its clocks are cycles a second.
    if (unit == Unit::kSeconds && !limit.has_unit) limit.bound = {limit.bound.value / 1e9, unit};
    if (unit == Unit::kHertz && limit.bound.unit == Unit::kPerSecond) limit.bound.unit = unit;
  }
  const double value = limit.bound.value;
  // "gpu_time <= 400" would mean 400 seconds, and "sm_clock >= 2500" hertz. Both would always pass.
  const bool needs_unit =
      unit == Unit::kSeconds || (unit == Unit::kHertz && value > 0 && value < 1e6);
  if (limit.bound.unit != unit && (limit.has_unit || needs_unit)) {
    const double example = unit == Unit::kSeconds          ? 12e-6
                           : unit == Unit::kHertz          ? 1500e6
                           : unit == Unit::kFlopsPerSecond ? 12e12
                                                           : 12;
    throw Error(fmt::format("The value has the wrong unit, or none. {} takes one such as {}.",
                            limit.metric.text(), Format({example, unit})));
  }
  if (value < 0) {
    throw Error(limit.metric.text() + " is never negative. Remove the minus sign.");
  }
  limit.bound.unit = unit;
}

std::vector<std::string> GlobsOf(const std::vector<Rule>& rules) {
  std::vector<std::string> globs;
  globs.reserve(rules.size());
  for (const Rule& rule : rules) globs.push_back(rule.match);
  return globs;
}

Limit Parse(std::string_view text) {
  // From the right, as a selector may contain < and >.
  constexpr std::string_view kSigns = "<>=!";
  const std::size_t last = text.find_last_of(kSigns);
  const std::size_t before = text.find_last_not_of(kSigns, last);
  if (last == std::string_view::npos || before == std::string_view::npos) {
    throw Error("Write METRIC OP VALUE, as in 'gpu_time <= 400us'. OP is < <= == != >= or >.");
  }
  const std::string_view symbol = text.substr(before + 1, last - before);
  const auto* const known = std::find(kSymbols.begin(), kSymbols.end(), symbol);
  if (known == kSymbols.end()) {
    throw Error(fmt::format("'{}' is not a comparison. Use < <= == != >= or >.", symbol));
  }
  const std::string_view metric = Trim(text.substr(0, before + 1));
  const Quantity bound = ParseQuantity(text.substr(last + 1));
  if (metric.find_first_of(kSigns) < metric.find('[')) {
    throw Error("It holds several comparisons. Give each as a limit of its own.");
  }
  Limit limit{std::string(text), Metric(metric), static_cast<Comparison>(known - kSymbols.begin()),
              bound, bound.unit != Unit::kNumber};
  if (limit.metric.kind() != Metric::Kind::kOwnCounter) AdoptUnit(limit);
  return limit;
}

}  // namespace

std::string_view Symbol(Comparison comparison) {
  return kSymbols.at(static_cast<std::size_t>(comparison));
}

// "4us" and 4000 ns differ in the last bit.
bool Limit::IsBound(double value) const {
  return std::abs(value - bound.value) <= 1e-14 * std::abs(bound.value);
}

bool Limit::HoldsFor(double value) const {
  const bool equal = IsBound(value);
  switch (comparison) {
    case Comparison::kLess:
      return !equal && value < bound.value;
    case Comparison::kAtMost:
      return equal || value < bound.value;
    case Comparison::kEqual:
      return equal;
    case Comparison::kUnequal:
      return !equal;
    case Comparison::kAtLeast:
      return equal || value > bound.value;
    case Comparison::kGreater:
      return !equal && value > bound.value;
  }
  return false;
}

Limit ParseLimit(std::string_view text) {
  try {
    return Parse(Trim(text));
  } catch (const Error& error) {
    throw Error(fmt::format("Bad limit '{}': {}", Trim(text), error.what()));
  }
}

std::vector<Limit> ParseLimits(const std::vector<std::string>& texts) {
  std::vector<Limit> limits;
  limits.reserve(texts.size());
  for (const std::string& text : texts) limits.push_back(ParseLimit(text));
  return limits;
}

Rules::Rules(std::vector<Rule> rules) : rules_(std::move(rules)), index_(GlobsOf(rules_)) {}

std::vector<const Rule*> Rules::Naming(const std::string& name) const {
  std::vector<const Rule*> found;
  for (const std::size_t place : index_.Matching(name)) found.push_back(&rules_[place]);
  return found;
}

std::vector<const Rule*> Rules::For(const std::string& name, std::string_view gpu,
                                    const std::string& label) const {
  std::set<const Rule*> found;  // Their addresses are in the order of the files.
  const auto add = [&](const std::string& text) {
    for (const Rule* rule : Naming(text)) {
      if (MatchesGlob(rule->gpu, gpu)) found.insert(rule);
    }
  };
  add(name);
  if (!label.empty() && label != name) add(label);
  return {found.begin(), found.end()};
}

}  // namespace kernelgate::internal
