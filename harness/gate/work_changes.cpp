#include "gate/work_changes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>

#include "gate/line_changes.hpp"
#include "result/hardware_counters.hpp"
#include "result/residency.hpp"
#include "trace/kernel_names.hpp"

namespace kernelgate::internal {
namespace {

// Both lists without the arguments that they share at their fronts and ends.
std::string DescribeArguments(std::string_view before, std::string_view after) {
  constexpr std::size_t kLongest = 100;
  before = BareName(before).substr(WithoutArguments(before).size());
  after = BareName(after).substr(WithoutArguments(after).size());
  if (before == after) return "other parameters";
  if (std::max(before.size(), after.size()) <= kLongest / 2 || before.empty() || after.empty()) {
    return fmt::format("template arguments {}, was {}", after.empty() ? "none" : after,
                       before.empty() ? "none" : before);
  }
  const auto differs = std::mismatch(before.begin(), before.end(), after.begin(), after.end());
  const std::size_t front =
      before.substr(0, static_cast<std::size_t>(differs.first - before.begin()))
          .find_last_of("< ") +
      1;
  before.remove_prefix(front);
  after.remove_prefix(front);
  const auto shared = static_cast<std::size_t>(
      std::mismatch(before.rbegin(), before.rend(), after.rbegin(), after.rend()).first -
      before.rbegin());
  const auto part = [&](std::string_view list) {
    return list.substr(0, std::min(kLongest, list.find_first_of(",>", list.size() - shared)));
  };
  return fmt::format("template arguments <... {} ...>, was <... {} ...>", part(after),
                     part(before));
}

std::string LaunchText(const Work& work) {
  std::ostringstream text;
  text << "<<<" << work.grid << ", " << work.block << ">>>";
  return text.str();
}

// Registers cost time by leaving room for fewer blocks. Without an explanation, that they changed
// is at least a sign that the code did.
bool RegistersMayMatter(const Work& before, const Work& after, const GpuDetails& gpu) {
  Work with_old_registers = after;
  with_old_registers.resources.registers = before.resources.registers;
  const std::optional<Residency> was = ResidencyOf(with_old_registers, gpu.device);
  const std::optional<Residency> is = ResidencyOf(after, gpu.device);
  return gpu.explanation.empty() || !was || !is || was->blocks_per_sm != is->blocks_per_sm ||
         before.resources.local_bytes != after.resources.local_bytes;
}

const Diagnosis* DiagnosisOf(const Work* work, const GpuDetails& gpu) {
  for (const Diagnosis& diagnosis : gpu.explanation) {
    if (work != nullptr && diagnosis.subject == Label(work->key)) return &diagnosis;
  }
  return nullptr;
}

Values CountersOf(const Diagnosis& diagnosis, const GpuDetails& gpu) {
  const auto found = gpu.kernel_counters.find(diagnosis.subject);
  return found != gpu.kernel_counters.end() ? found->second : Values();
}

}  // namespace

std::vector<std::string> DescribeDifferences(const WorkPair& pair, const GpuDetails& after) {
  const Work& was = *pair.before;
  const Work& is = *pair.after;
  std::vector<std::string> parts;
  const auto compare = [&](const char* what, std::uint64_t before, std::uint64_t now, Unit unit) {
    if (before == now || std::max(before, now) == Resources::kUnknown) return;
    parts.push_back(fmt::format("{} {}, was {}", what, Format({static_cast<double>(now), unit}, 7),
                                Format({static_cast<double>(before), unit}, 7)));
  };
  if (was.key.name != is.key.name) parts.push_back(DescribeArguments(was.key.name, is.key.name));
  compare("calls", was.count, is.count, Unit::kNumber);
  compare("bytes", was.bytes, is.bytes, Unit::kBytes);
  if (was.grid != is.grid || was.block != is.block)
    parts.push_back(fmt::format("launch {}, was {}", LaunchText(is), LaunchText(was)));
  if (RegistersMayMatter(was, is, after))
    compare("registers", was.resources.registers, is.resources.registers, Unit::kNumber);
  compare("local memory", was.resources.local_bytes, is.resources.local_bytes, Unit::kBytes);
  compare("shared memory", was.resources.shared_bytes, is.resources.shared_bytes, Unit::kBytes);
  return parts;
}

std::vector<std::string> DescribeNewFlaws(const WorkPair& pair, const GpuDetails& before,
                                          const GpuDetails& after) {
  const Diagnosis* const now = DiagnosisOf(pair.after, after);
  if (now == nullptr) return {};
  const Diagnosis* const old = DiagnosisOf(pair.before, before);
  // One side may have had no counters, and so could not have shown the flaw.
  const bool is_known =
      old != nullptr && (old->bound == Bound::kUnknown) == (now->bound == Bound::kUnknown);
  std::vector<std::string> lines;
  const std::optional<std::string> narrower =
      old != nullptr ? DescribeNarrowerLoads(old->cost, now->cost) : std::nullopt;
  if (narrower) lines.push_back("its " + *narrower);
  for (const Flaw& flaw : now->flaws) {
    // Narrow loads use little of each sector, though the indexing is as good as it was.
    if (narrower && flaw.kind == Flaw::Kind::kUncoalesced) continue;
    const auto is_same = [&](const Flaw& other) { return other.kind == flaw.kind; };
    if (!is_known || std::none_of(old->flaws.begin(), old->flaws.end(), is_same))
      lines.push_back(fmt::format("it {} {}", is_known ? "now has" : "has", flaw.Text()));
  }
  if (before.explanation.empty() && pair.before != nullptr && !lines.empty())
    lines.emplace_back("the baseline may have had these too; one made with --explain would tell");
  if (!is_known || !lines.empty()) return lines;
  if (old->bound != now->bound)
    lines.push_back(fmt::format("it is {}. It was {}", now->summary, old->summary));
  const std::vector<std::string> moved =
      DescribeMovedCounters(CountersOf(*old, before), CountersOf(*now, after));
  if (!moved.empty()) lines.push_back(fmt::to_string(fmt::join(moved, "; ")));
  return lines;
}

std::vector<std::string> DescribeSource(const WorkPair& pair, const GpuDetails& before,
                                        const GpuDetails& after) {
  std::vector<std::string> lines;
  const Diagnosis* const now = DiagnosisOf(pair.after, after);
  // More launches of the same code are no line's fault.
  if (now != nullptr && (pair.before == nullptr || pair.before->count == pair.after->count)) {
    const Diagnosis* const old = DiagnosisOf(pair.before, before);
    lines = DescribeSlowerLines(old != nullptr ? *old : Diagnosis(), *now,
                                pair.new_time() / pair.old_time());
  }
  if (pair.after == nullptr) return lines;
  if (const auto found = after.launchers.find(pair.after->key.name); found != after.launchers.end())
    lines.push_back("launched from " + found->second);
  return lines;
}

std::vector<std::string> DescribeMovedCounters(const Values& before, const Values& after) {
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
