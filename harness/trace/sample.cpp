#include "trace/sample.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "trace/busy_time.hpp"
#include "trace/launch_index.hpp"

namespace kernelgate::internal {
namespace {

// The length of the union of intervals that come in the order of their starts.
class OrderedUnion {
 public:
  void Add(const DeviceRecord& activity) {
    if (activity.end <= until_) return;
    total_ += activity.end - std::max(activity.start, until_);
    until_ = activity.end;
  }

  Nanoseconds total() const { return total_; }
  Nanoseconds until() const { return until_; }

 private:
  Nanoseconds total_{};
  Nanoseconds until_{};
};

// Orders launches by their number of threads. Ties go by shape, so that every run shows the same.
auto ShapeOf(const Work& work) {
  const Dim3& grid = work.grid;
  const Dim3& block = work.block;
  const double threads = 1.0 * grid.x * grid.y * grid.z * block.x * block.y * block.z;
  return std::tuple(threads, grid.x, grid.y, block.x, block.y, block.z);
}

// For how long the GPU would be busy if each launch had come `sooner` after the one before, and no
// stream had waited for another. The activities are in the order of their starts.
Nanoseconds BusyTimeIfLaunched(Nanoseconds sooner,
                               const std::vector<const DeviceRecord*>& activities) {
  std::set<std::uint32_t> graphs;
  std::map<std::uint32_t, std::pair<Nanoseconds, Nanoseconds>> stream_ends;  // Real and moved.
  Nanoseconds shift{};
  BusyTime busy;
  for (const DeviceRecord* activity : activities) {
    if (!activity->in_graph || graphs.insert(activity->correlation).second) shift += sooner;
    auto& [real_end, moved_end] = stream_ends[activity->stream];
    const Nanoseconds length = activity->end - activity->start;
    // A dependent launch overlaps the kernel before it, even within one stream.
    const bool runs_beside = real_end > activity->start + length / 2;
    const Nanoseconds start = std::max({activity->start - shift + sooner, activities.front()->start,
                                        runs_beside ? Nanoseconds() : moved_end});
    real_end = activity->end;
    moved_end = start + length;
    busy.Add(start, moved_end);
  }
  return busy.Total();
}

bool IsOneGraph(const Launched& launched) {
  const auto is_graph = [](const HostCall* call) { return call->kind == CallKind::kGraphLaunch; };
  return std::count_if(launched.calls.begin(), launched.calls.end(), is_graph) == 1 &&
         std::all_of(launched.activities.begin(), launched.activities.end(),
                     [](const DeviceRecord* activity) { return activity->in_graph; });
}

void AddToRanges(const DeviceRecord& activity, const std::vector<std::string>& open,
                 std::map<std::string, OrderedUnion>& busy, Sample& sample) {
  for (auto name = open.begin(); name != open.end(); ++name) {
    if (std::find(open.begin(), name, *name) != name) continue;  // A range inside itself.
    busy[*name].Add(activity);
    RangeWork& range = sample.ranges[*name];
    range.busy = busy[*name].total();
    if (activity.kind == ActivityKind::kKernel) {
      range.kernels[activity.name] += activity.end - activity.start;
    }
  }
}

void AddHostCalls(const std::vector<const HostCall*>& calls, const LaunchIndex& index,
                  Sample& sample, CallLog* log) {
  for (const HostCall* call : calls) {
    if (index.Waited(*call)) {
      ++sample.waits;
      if (call->kind == CallKind::kModuleLoad) ++sample.module_loads;
      if (log != nullptr) AddItem(*call, log->waits, *log);
    } else if (call->kind == CallKind::kAllocation) {
      ++sample.allocations;
      sample.allocated_bytes += call->bytes;
      if (log != nullptr) AddItem(*call, log->allocations, *log);
    } else if (call->kind == CallKind::kHostWork) {
      sample.traits.insert(Trait::kHostWork);
    } else if (call->kind == CallKind::kNewThread) {
      ++sample.new_threads;
    } else if (call->kind == CallKind::kPrefetch) {
      sample.traits.insert(Trait::kPrefetch);
    } else if (call->kind == CallKind::kPoolFree) {
      sample.traits.insert(Trait::kPoolFree);
    }
  }
}

void AddTraits(const DeviceRecord& activity, std::optional<std::uint32_t> home_context,
               Sample& sample) {
  sample.devices.insert(activity.device);
  if (home_context && activity.context != home_context) sample.in_other_context = true;
  if (activity.in_graph && activity.correlation == 0) ++sample.conditional_nodes;
  if (activity.launches_work) {
    sample.traits.insert(Trait::kDeviceLaunch);
    sample.launcher = activity.name;
  }
  if (activity.ran_as_kernel) {
    sample.traits.insert(activity.kind == ActivityKind::kCopy ? Trait::kCopiesAsKernels
                                                              : Trait::kMemsetsAsKernels);
  }
}

}  // namespace

WorkKey KeyOf(const DeviceRecord& record) {
  return {record.kind, record.direction, record.pageable(), record.name};
}

std::string Label(const WorkKey& key) {
  if (key.kind == ActivityKind::kKernel) return std::string(key.name);
  if (key.kind == ActivityKind::kMemset) return "[memset]";
  constexpr std::array kDirections = {"other", "H2D", "D2H", "D2D", "P2P", "H2H"};
  return fmt::format("[memcpy {}{}]", kDirections.at(static_cast<std::size_t>(key.direction)),
                     key.pageable ? ", pageable" : "");
}

Work WorkOf(const DeviceRecord& record) {
  const Seconds time = record.end - record.start;
  const Seconds each = time / record.count;
  const Dim3& grid = record.grid;
  const double blocks = record.kind == ActivityKind::kKernel ? 1.0 * grid.x * grid.y * grid.z : 0;
  return {KeyOf(record),
          record.count,
          record.bytes,
          record.on_default_stream ? record.count : 0,
          record.in_graph ? record.count : 0,
          blocks,
          time,
          each,
          each,
          record.resources,
          grid,
          record.block};
}

void Work::Add(const Work& more) {
  count += more.count;
  bytes += more.bytes;
  on_default_stream += more.on_default_stream;
  in_graph += more.in_graph;
  blocks += more.blocks;
  time += more.time;
  shortest = std::min(shortest, more.shortest);
  longest = std::max(longest, more.longest);
  if (ShapeOf(more) > ShapeOf(*this)) {
    grid = more.grid;
    block = more.block;
  }
  for (const auto need :
       {&Resources::registers, &Resources::local_bytes, &Resources::shared_bytes}) {
    resources.*need = std::max(resources.*need, more.resources.*need);
  }
}

void AddTo(std::vector<Work>& sorted, const Work& more) {
  const auto at = std::partition_point(sorted.begin(), sorted.end(),
                                       [&](const Work& work) { return work.key < more.key; });
  if (at == sorted.end() || more.key < at->key) {
    sorted.insert(at, more);
  } else {
    at->Add(more);
  }
}

std::uint64_t Sample::activities() const {
  std::uint64_t count = 0;
  for (const Work& line : work) count += line.count;
  return count;
}

bool Sample::HasGraphWork() const {
  return std::any_of(work.begin(), work.end(), [](const Work& line) { return line.in_graph > 0; });
}

bool Sample::IsSequential() const { return !in_other_context && !HasGraphWork() && !is_concurrent; }

Seconds Sample::overlapped() const {
  Seconds sum{};
  for (const Work& line : work) sum += line.time;
  return std::max(Nanoseconds(), std::chrono::round<Nanoseconds>(sum - gpu_time));
}

bool DidWork(const std::vector<Sample>& samples) {
  return std::any_of(samples.begin(), samples.end(),
                     [](const Sample& sample) { return !sample.work.empty(); });
}

bool AllCountsEqual(const std::vector<Sample>& samples) {
  return std::all_of(samples.begin(), samples.end(),
                     [&](const Sample& sample) { return sample.CountsEqual(samples.front()); });
}

bool AnyHas(const std::vector<Sample>& samples, Trait trait) {
  return std::any_of(samples.begin(), samples.end(),
                     [&](const Sample& sample) { return sample.traits.count(trait) > 0; });
}

void Sample::Append(const Sample& later) {
  traits.insert(later.traits.begin(), later.traits.end());
  if (launcher.empty()) launcher = later.launcher;
  gpu_time += later.gpu_time;
  span_time += later.span_time;
  host_time += later.host_time;
  overlappable += later.overlappable;
  for (const auto part :
       {&IdleTime::queueing, &IdleTime::accounted, &IdleTime::tail, &IdleTime::stalled})
    idle.*part += later.idle.*part;
  for (const Work& more : later.work) AddTo(work, more);
  for (const auto& [place, time] : later.gaps) gaps[place] += time;
  devices.insert(later.devices.begin(), later.devices.end());
  waits += later.waits;
  module_loads += later.module_loads;
  allocations += later.allocations;
  allocated_bytes += later.allocated_bytes;
  new_threads += later.new_threads;
  conditional_nodes += later.conditional_nodes;
  for (const auto& [name, range] : later.ranges) {
    ranges[name].busy += range.busy;
    for (const auto& [kernel, time] : range.kernels) ranges[name].kernels[kernel] += time;
  }
  ranges_known = ranges_known && later.ranges_known;
  is_concurrent = is_concurrent || later.is_concurrent;
  has_several_streams = has_several_streams || later.has_several_streams;
  in_other_context = in_other_context || later.in_other_context;
}

bool Sample::CountsEqual(const Sample& other) const {
  const auto same = [](const Work& a, const Work& b) {
    return a.key.Tie() == b.key.Tie() && a.count == b.count && a.bytes == b.bytes;
  };
  return waits == other.waits && allocations == other.allocations &&
         std::equal(work.begin(), work.end(), other.work.begin(), other.work.end(), same);
}

Sample MakeSample(Launched launched, Seconds host_time, std::optional<std::uint32_t> home_context,
                  CallLog* log) {
  std::vector<const DeviceRecord*>& activities = launched.activities;
  std::sort(activities.begin(), activities.end(),
            [](const DeviceRecord* a, const DeviceRecord* b) { return a->start < b->start; });
  Sample sample;
  sample.host_time = host_time;

  LaunchIndex index(launched.calls);
  OrderedUnion busy;
  std::map<std::string, OrderedUnion> busy_in_range;
  for (const DeviceRecord* activity : activities) {
    busy.Add(*activity);
    AddTraits(*activity, home_context, sample);
    AddTo(sample.work, WorkOf(*activity));
    // Names are interned, so their addresses stand for them.
    sample.kernel_order =
        sample.kernel_order * 1'000'003 + std::hash<const char*>()(activity->name.data());
    const CallSite& site = index.Claim(*activity);
    if (site.ranges) AddToRanges(*activity, *site.ranges, busy_in_range, sample);
    if (log != nullptr) AddItem(Step{*activity, site}, log->steps, *log);
  }
  sample.is_one_graph = IsOneGraph(launched);
  sample.gpu_time = busy.total();
  if (!activities.empty()) sample.span_time = busy.until() - activities.front()->start;
  sample.ranges_known = index.ranges_known();
  AddHostCalls(launched.calls, index, sample, log);
  const auto is_elsewhere = [&](const DeviceRecord* one) {
    return one->stream != activities.front()->stream;
  };
  sample.has_several_streams = std::any_of(activities.begin(), activities.end(), is_elsewhere);
  sample.is_concurrent =
      !sample.is_one_graph && (sample.overlapped() > Seconds() || sample.has_several_streams);
  if (sample.is_concurrent) {
    const Nanoseconds sooner = sample.new_threads > 0 ? kMostDelayOfThread : kMostDelayOfCall;
    sample.overlappable =
        std::max(Nanoseconds(), busy.total() - BusyTimeIfLaunched(sooner, activities));
  }
  return sample;
}

}  // namespace kernelgate::internal
