#include "result/limit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.hpp"
#include "kernelgate/error.hpp"
#include "result/metrics.hpp"

namespace kernelgate::internal {
namespace {

constexpr std::array<std::string_view, 6> kSymbols = {"<", "<=", "==", "!=", ">=", ">"};

void AdoptUnit(Unit unit, Limit& limit) {
  // "gpu_time <= 400" would mean 400 seconds, and always pass.
  const bool may_be_bare = unit != Unit::kSeconds;
  if (limit.bound.unit != unit && !(may_be_bare && limit.bound.unit == Unit::kNumber)) {
    const double example = unit == Unit::kSeconds ? 12e-6 : 12;
    throw Error(fmt::format("The value has the wrong unit, or none. {} takes one such as {}.",
                            limit.metric, Format({example, unit})));
  }
  if (limit.bound.value < 0) {
    throw Error(fmt::format("{} is never negative. Remove the minus sign.", limit.metric));
  }
  limit.bound.unit = unit;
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
  Limit limit{std::string(text), std::string(Trim(text.substr(0, before + 1))),
              static_cast<Comparison>(known - kSymbols.begin()),
              ParseQuantity(text.substr(last + 1))};
  if (limit.metric.find_first_of(kSigns) < limit.metric.find('[')) {
    throw Error("It holds several comparisons. Give each as a limit of its own.");
  }
  if (const std::optional<Unit> unit = KnownUnit(limit.metric)) AdoptUnit(*unit, limit);
  return limit;
}

}  // namespace

std::optional<Unit> KnownUnit(std::string_view metric) {
  if (metric == "real_time" || metric == "cpu_time") return Unit::kSeconds;
  if (metric == "bandwidth_pct") return Unit::kPercent;
  if (metric == "bytes_per_second") return Unit::kBytesPerSecond;
  if (metric == "items_per_second") return Unit::kPerSecond;
  const std::optional<Metric> known = Metric::Find(metric);
  return known ? std::optional(known->unit()) : std::nullopt;
}

std::string_view Symbol(Comparison comparison) {
  return kSymbols.at(static_cast<std::size_t>(comparison));
}

bool Limit::HoldsFor(double value) const {
  // "4us" and 4000 ns differ in the last bit.
  const bool equal = std::abs(value - bound.value) <= 1e-14 * std::abs(bound.value);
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

}  // namespace kernelgate::internal
