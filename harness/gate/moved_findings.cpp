#include "gate/moved_findings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "gate/finding.hpp"
#include "result/hardware_counters.hpp"
#include "trace/kernel_names.hpp"
#include "trace/short_names.hpp"

namespace kernelgate::internal {
namespace {

// Of the same kernel, or else of a variant of it, or else of the only one.
const Diagnosis* Counterpart(const Diagnosis& now, const GpuDetails& before,
                             const GpuDetails& after) {
  const Diagnosis* found = nullptr;
  if (before.explanation.size() == 1 && after.explanation.size() == 1)
    found = before.explanation.data();
  for (const Diagnosis& old : before.explanation) {
    if (old.subject == now.subject) return &old;
    if (WithoutArguments(old.subject) == WithoutArguments(now.subject)) found = &old;
  }
  return found;
}

Values CountersOf(const Diagnosis& diagnosis, const GpuDetails& gpu) {
  const auto found = gpu.kernel_counters.find(diagnosis.subject);
  return found != gpu.kernel_counters.end() ? found->second : Values();
}

void AddDifferences(const Diagnosis& now, const GpuDetails& before, const GpuDetails& after,
                    std::vector<std::string>& lines) {
  const std::string name = DisplayName(now.subject);
  const Diagnosis* const old = Counterpart(now, before, after);
  // One side may have had no counters, and so could not have shown the flaw.
  const bool is_known =
      old != nullptr && (old->bound == Bound::kUnknown) == (now.bound == Bound::kUnknown);
  for (const Flaw& flaw : now.flaws) {
    const auto is_same = [&](const Flaw& other) { return other.kind == flaw.kind; };
    if (!is_known || std::none_of(old->flaws.begin(), old->flaws.end(), is_same))
      lines.push_back(fmt::format("{} {} {}", name, is_known ? "now has" : "has", flaw.Text()));
  }
  if (!is_known) return;
  if (old->bound != now.bound)
    lines.push_back(fmt::format("{} is {}. It was {}", name, now.summary, old->summary));
  const std::vector<std::string> moved =
      FindMovedCounters(CountersOf(*old, before), CountersOf(now, after));
  if (!moved.empty()) lines.push_back(fmt::format("{}: {}", name, fmt::join(moved, "; ")));
}

}  // namespace

std::vector<std::string> FindMovedFindings(const GpuDetails& before, const GpuDetails& after) {
  std::vector<std::string> lines;
  for (const Diagnosis& now : after.explanation) AddDifferences(now, before, after, lines);
  if (before.explanation.empty() && !lines.empty())
    lines.emplace_back("the baseline may have had these too; one made with --explain would tell");
  return lines;
}

std::vector<std::string> FindMovedCounters(const Values& before, const Values& after) {
  constexpr double kBeyondJitter = 0.15;
  constexpr double kLeastPoints = 3;
  std::vector<std::string> lines;
  for (const auto& [name, value] : after) {
    const auto old = IsHardwareCounter(name) ? before.find(name) : before.end();
    if (old == before.end()) continue;
    const Unit unit = UnitOfCounter(name);
    const double jitter =
        std::max(kBeyondJitter * old->second, unit == Unit::kPercent ? kLeastPoints : 0);
    if (std::abs(value - old->second) > jitter)
      lines.push_back(name + " " + DescribeMove({value, unit}, old->second));
  }
  return lines;
}

}  // namespace kernelgate::internal
