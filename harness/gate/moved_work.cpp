#include "gate/moved_work.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <sstream>

#include "base/statistics.hpp"
#include "gate/shift.hpp"
#include "result/residency.hpp"
#include "trace/kernel_names.hpp"
#include "trace/short_names.hpp"

namespace kernelgate::internal {
namespace {

// A line of the typical run, with its time in each run.
struct WorkInRuns {
  const Work* work;
  std::vector<double> times = {};

  double time() const { return Quantile(times, 0.5); }
};

std::map<WorkKey, WorkInRuns> LinesOf(const Row& row, const GpuDetails& typical) {
  std::map<WorkKey, WorkInRuns> lines;
  for (const Work& work : typical.breakdown) lines.emplace(work.key, WorkInRuns{&work});
  for (const Judged* run : row.observations) {
    const std::optional<GpuDetails>& gpu = (*run)->gpu;
    if (!gpu) continue;
    for (const Work& work : gpu->breakdown) {
      if (const auto line = lines.find(work.key); line != lines.end())
        line->second.times.push_back(work.time.count());
    }
  }
  return lines;
}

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

bool MovedBeyondNoise(const WorkInRuns& before, const WorkInRuns& after) {
  const bool overlap = Quantile(after.times, 0.25) <= Quantile(before.times, 0.75) &&
                       Quantile(before.times, 0.25) <= Quantile(after.times, 0.75);
  return before.time() > 0 && after.time() > 0 && !overlap &&
         std::abs(after.time() - before.time()) > Tolerance().Of(before.time()) / 2;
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

void AddPair(const WorkInRuns& old_line, const WorkInRuns& new_line, const GpuDetails& gpu,
             std::vector<MovedWork>& moved) {
  const Work& before = *old_line.work;
  const Work& after = *new_line.work;
  std::vector<std::string> parts;
  const auto compare = [&](const char* what, double old_value, double new_value, Unit unit) {
    if (old_value == new_value || std::max(old_value, new_value) == Resources::kUnknown) return;
    parts.push_back(fmt::format("{} {}, was {}", what, Format({new_value, unit}, 7),
                                Format({old_value, unit}, 7)));
  };
  const bool time_moved = MovedBeyondNoise(old_line, new_line);
  if (time_moved) parts.push_back(DescribeMove({new_line.time(), Unit::kSeconds}, old_line.time()));
  const bool is_variant = before.key.name != after.key.name;
  if (is_variant) parts.push_back(DescribeArguments(before.key.name, after.key.name));
  compare("calls", static_cast<double>(before.count), static_cast<double>(after.count),
          Unit::kNumber);
  compare("bytes", static_cast<double>(before.bytes), static_cast<double>(after.bytes),
          Unit::kBytes);
  if (before.grid != after.grid || before.block != after.block)
    parts.push_back(fmt::format("launch {}, was {}", LaunchText(after), LaunchText(before)));
  const Resources& was = before.resources;
  if (RegistersMayMatter(before, after, gpu))
    compare("registers", was.registers, after.resources.registers, Unit::kNumber);
  compare("local memory", was.local_bytes, after.resources.local_bytes, Unit::kBytes);
  compare("shared memory", was.shared_bytes, after.resources.shared_bytes, Unit::kBytes);
  if (parts.empty()) return;
  const std::string name =
      DisplayName(is_variant ? std::string(WithoutArguments(after.key.name)) : Label(after.key));
  moved.push_back({fmt::format("{}: {}", name, fmt::join(parts, "; ")),
                   time_moved ? new_line.time() - old_line.time() : 0,
                   before.count != after.count || before.bytes != after.bytes});
}

MovedWork OnOneSide(const WorkInRuns& line, const char* what, double sign) {
  return {fmt::format("{}: {}{}{}", DisplayName(Label(line.work->key)), what,
                      CountOf(line.work->count, "call"),
                      line.time() > 0 ? ", " + Format(Seconds(line.time())) : ""),
          sign * line.time(), true};
}

}  // namespace

std::vector<MovedWork> FindMovedWork(const Sides& sides) {
  if (!sides.old_run.gpu || !sides.new_run.gpu) return {};
  std::map<WorkKey, WorkInRuns> old_lines = LinesOf(sides.before, *sides.old_run.gpu);
  std::vector<MovedWork> moved;
  std::vector<WorkInRuns> appeared;
  for (const auto& [key, line] : LinesOf(sides.after, *sides.new_run.gpu)) {
    if (const auto old = old_lines.extract(key)) {
      AddPair(old.mapped(), line, *sides.new_run.gpu, moved);
    } else {
      appeared.push_back(line);
    }
  }

  std::multimap<std::string_view, WorkInRuns> vanished;
  for (const auto& [key, line] : old_lines) vanished.emplace(WithoutArguments(key.name), line);
  for (const WorkInRuns& line : appeared) {
    const WorkKey& key = line.work->key;
    const auto variant = vanished.lower_bound(WithoutArguments(key.name));
    if (key.kind == ActivityKind::kKernel && variant != vanished.end() &&
        variant->first == WithoutArguments(key.name)) {
      AddPair(vanished.extract(variant).mapped(), line, *sides.new_run.gpu, moved);
    } else {
      moved.push_back(OnOneSide(line, "appeared, ", 1));
    }
  }
  for (const auto& entry : vanished) moved.push_back(OnOneSide(entry.second, "vanished, was ", -1));
  return moved;
}

}  // namespace kernelgate::internal
