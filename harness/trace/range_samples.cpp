#include "trace/range_samples.hpp"

#include <algorithm>
#include <utility>

#include "kernelgate/error.hpp"
#include "trace/launch_index.hpp"

namespace kernelgate::internal {
namespace {

constexpr std::size_t kLargestSize = 1'000'000;

auto FullnessOf(const Sample& sample) {
  return std::pair(sample.waits + sample.allocations, sample.activities());
}

const std::vector<std::uint64_t>& EntriesOf(const CallSite& site) {
  static const std::vector<std::uint64_t>& none = *new std::vector<std::uint64_t>;
  return site.entries ? *site.entries : none;
}

}  // namespace

void RangeSampler::Add(const Launched& launched) {
  const auto is_in_entry = [](const HostCall* call) { return call->site.entries != nullptr; };
  if (size_ > kLargestSize ||
      (last_forgotten_ == 0 &&
       std::none_of(launched.calls.begin(), launched.calls.end(), is_in_entry)))
    return;
  std::map<std::uint64_t, Launched> parts;
  LaunchIndex index(launched.calls);
  for (const DeviceRecord* activity : launched.activities) {
    const CallSite& site = index.Claim(*activity);
    if (MayBeForgotten(*activity) && !index.HasCallOf(*activity)) came_too_late_ = true;
    for (const std::uint64_t id : EntriesOf(site)) parts[id].activities.push_back(activity);
  }
  is_known_ = is_known_ && index.ranges_known();
  for (const HostCall* call : launched.calls) {
    for (const std::uint64_t id : EntriesOf(call->site)) {
      if (!StartsWork(call->kind) || parts.count(id) > 0) parts[id].calls.push_back(call);
    }
  }

  for (const auto& [id, part] : parts) {
    Entry& entry = entries_[id];
    for (const DeviceRecord* activity : part.activities) {
      entry.busy = {std::min(entry.busy.start, activity->start),
                    std::max(entry.busy.end, activity->end)};
      entry.recent.Add(activity->start, activity->end);
    }
    CallLog log;
    size_ -= entry.sample.work.size();
    entry.sample.Append(MakeSample(part, {}, std::nullopt, &log));
    size_ += entry.sample.work.size();
    entry.log.Append(log);
    with_new_logs_.insert(id);
  }
  Condense(parts);
}

void RangeSampler::Forget(const HostCall& launch) {
  if (!launch.site.entries) return;
  first_forgotten_ = std::min(first_forgotten_, launch.correlation);
  last_forgotten_ = std::max(last_forgotten_, launch.correlation);
  forgot_graph_ = forgot_graph_ || launch.kind == CallKind::kGraphLaunch;
}

bool RangeSampler::MayBeForgotten(const DeviceRecord& record) const {
  if (record.in_graph && record.correlation == 0) return forgot_graph_;  // Of a conditional node.
  return record.correlation >= first_forgotten_ && record.correlation <= last_forgotten_;
}

void RangeSampler::AddEnded(std::vector<RangeEntry> ended) {
  for (RangeEntry& entry : ended) {
    if (++size_ > kLargestSize) return;
    std::uint64_t& first = first_.try_emplace(entry.name, entry.id).first->second;
    first = std::min(first, entry.id);
    entries_[entry.id].ended = std::move(entry);
  }
}

// Frees the memory of entries that seem done. Only the first one's log or the fullest one's can be
// shown.
void RangeSampler::Condense(const std::map<std::uint64_t, Launched>& still_busy) {
  for (const std::uint64_t id : std::exchange(with_new_logs_, {})) {
    Entry& entry = entries_.at(id);
    if (!entry.ended || still_busy.count(id) > 0) {
      with_new_logs_.insert(id);
      continue;
    }
    entry.gpu_time += std::exchange(entry.recent, BusyTime()).Total();
    if (id == first_.at(entry.ended->name)) continue;
    std::uint64_t& fullest = fullest_.try_emplace(entry.ended->name, id).first->second;
    if (fullest == id) continue;
    const bool is_fuller = FullnessOf(entry.sample) > FullnessOf(entries_.at(fullest).sample);
    CallLog& needless = entries_.at(is_fuller ? std::exchange(fullest, id) : id).log;
    needless = {{}, {}, {}, needless.items};
  }
}

SamplesByRange RangeSampler::Finish() {
  if (size_ > kLargestSize) {
    throw Error(
        "The ranges were entered too often to keep a sample of each. Give --ranges one further "
        "out, "
        "or run fewer steps.");
  }
  if (!is_known_ && !entries_.empty()) {
    throw Error(
        "Conditional graphs or batched copies were launched both in and outside an entry into a "
        "range, and their work cannot be told apart. Run without --ranges, or use Trace.");
  }
  if (came_too_late_) {
    throw Error(
        "Some work, such as a persistent kernel or a conditional graph, may belong to a launch so "
        "long ago that its range is no longer known. Run fewer steps, or run without --ranges.");
  }
  Condense({});
  std::map<std::string, std::size_t> counts;
  for (const auto& [id, entry] : entries_) {
    if (entry.ended) ++counts[entry.ended->name];
  }
  SamplesByRange ranges;
  for (auto& [id, entry] : entries_) {
    if (!entry.ended) continue;
    const std::string& name = entry.ended->name;
    Sample& sample = entry.sample;
    sample.span_time = std::max(entry.busy.end, entry.busy.start) - entry.busy.start;
    sample.gpu_time = std::min<Seconds>(entry.gpu_time, sample.span_time);
    sample.host_time = std::max<Seconds>(
        std::max(entry.ended->end, entry.busy.end) - entry.ended->begin, sample.span_time);
    RangeSamples& range = ranges[name];
    ++range.entries;
    if (id == first_.at(name)) range.first_gpu_time = sample.gpu_time;
    if (id == first_.at(name) && counts[name] > 1) continue;
    range.was_left_open = range.was_left_open || entry.ended->was_left_open;
    if (counts[name] == 1 || id == fullest_[name]) {
      range.fullest = range.samples.size();
      range.log = std::move(entry.log);
    }
    range.samples.push_back(std::move(sample));
  }
  return ranges;
}

}  // namespace kernelgate::internal
