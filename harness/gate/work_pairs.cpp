#include "gate/work_pairs.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "gate/allowance.hpp"
#include "trace/kernel_names.hpp"
#include "trace/short_names.hpp"

namespace kernelgate::internal {
namespace {

using RunsByWork = std::map<WorkKey, std::vector<double>>;

// A whole program keeps the times of all its runs in one observation.
RunsByWork TimesInRuns(const Row& row) {
  RunsByWork times;
  int last_process = -1;
  for (const Judged* run : row.observations) {
    const std::optional<GpuDetails>& gpu = (*run)->gpu;
    if (!gpu) continue;
    const GpuDetails& details = *gpu;
    if (std::exchange(last_process, run->process) == run->process) continue;
    for (const Work& work : details.breakdown) {
      const auto own = details.kernel_calls.find(work.key.name);
      const PerCall& calls = own != details.kernel_calls.end() ? own->second : (*run)->calls;
      const auto kept = calls.find("kernel_time");
      const bool has_runs = (*run)->origin() == Origin::kProgram && kept != calls.end() &&
                            (own != details.kernel_calls.end() || details.breakdown.size() == 1);
      std::vector<double>& runs = times[work.key];
      if (has_runs) runs.insert(runs.end(), kept->second.begin(), kept->second.end());
      if (!has_runs) runs.push_back(work.time.count());
    }
  }
  return times;
}

// The name without parameters, and without the template arguments that are numbers or truth values.
std::string FamilyOf(std::string_view name) {
  std::string family;
  for (std::string_view rest = BareName(name); !rest.empty();) {
    const std::string_view word = rest.substr(0, rest.find_first_of("<>,)"));
    const std::string_view bare = Trim(word);
    const bool is_value =
        bare == "true" || bare == "false" || bare.find_first_of("-0123456789") == 0;
    family.append(is_value ? "" : word).append(rest.substr(word.size(), 1));
    rest.remove_prefix(std::min(rest.size(), word.size() + 1));
  }
  return family;
}

std::vector<WorkPair> PairByName(const std::vector<Work>& before, const std::vector<Work>& after) {
  std::map<WorkKey, const Work*> left;
  for (const Work& line : before) left.emplace(line.key, &line);
  std::vector<WorkPair> pairs;
  std::map<std::string, std::pair<std::vector<const Work*>, std::vector<std::size_t>>> families;
  for (const Work& line : after) {
    const auto old = left.extract(line.key);
    if (!old && line.key.kind == ActivityKind::kKernel)
      families[FamilyOf(line.key.name)].second.push_back(pairs.size());
    pairs.push_back({old ? old.mapped() : nullptr, &line, "", {}});
  }
  for (const auto& [key, line] : left) families[FamilyOf(key.name)].first.push_back(line);
  for (const auto& [family, members] : families) {
    const auto& [gone, appeared] = members;
    if (gone.size() == 1 && appeared.size() == 1) {
      pairs[appeared.front()].before = gone.front();
      continue;
    }
    for (const Work* line : gone) pairs.push_back({line, nullptr, "", {}});
  }
  return pairs;
}

Estimate EstimateOf(const Work& line, const GpuDetails& gpu) {
  const double time = line.time.count();
  const auto found = gpu.kernel_intervals.find(line.key.name);
  if (found == gpu.kernel_intervals.end()) return {time, time, time};
  return {time, std::min(time, found->second.low), std::max(time, found->second.high)};
}

}  // namespace

std::vector<WorkPair> PairWork(const Sides& sides) {
  if (!sides.old_run.gpu || !sides.new_run.gpu) return {};
  std::vector<WorkPair> pairs =
      PairByName(sides.old_run.gpu->breakdown, sides.new_run.gpu->breakdown);
  RunsByWork old_times = TimesInRuns(sides.before);
  RunsByWork new_times = TimesInRuns(sides.after);
  for (WorkPair& pair : pairs) {
    if (pair.old_time() <= 0 || pair.new_time() <= 0) continue;
    Allowance allowance;
    if (!IsSameWork(*pair.before, *pair.after)) {
      AllowForReadings(EstimateOf(*pair.before, *sides.old_run.gpu),
                       EstimateOf(*pair.after, *sides.new_run.gpu), allowance);
    }
    AllowForMachine(sides, "kernel_time", pair.old_time(), allowance);
    MetricRuns values = {MetricRuns::Kind::kRough, kToleranceOfKernel, old_times[pair.before->key],
                         new_times[pair.after->key], allowance.widening};
    if (values.before.empty()) values.before = {pair.old_time()};
    if (values.after.empty()) values.after = {pair.new_time()};
    pair.shift = FindShift(values, sides.design);
  }
  return pairs;
}

void NamePairs(std::vector<WorkPair>& pairs) {
  std::vector<Work> lines;
  lines.reserve(pairs.size());
  for (const WorkPair& pair : pairs) lines.push_back(pair.after ? *pair.after : *pair.before);
  const std::map<std::string, std::string> names = DisplayNames(lines);
  for (std::size_t i = 0; i < pairs.size(); ++i) pairs[i].name = names.at(Label(lines[i].key));
}

}  // namespace kernelgate::internal
