#include "trace/sample.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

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

bool IsSequential(const std::vector<const DeviceRecord*>& activities) {
  Nanoseconds kernels_until{};
  for (const DeviceRecord* activity : activities) {
    if (activity->in_graph || activity->stream != activities.front()->stream) return false;
    if (activity->kind != ActivityKind::kKernel) continue;
    // Programmatic dependent launch overlaps kernels even within one stream.
    if (activity->start < kernels_until) return false;
    kernels_until = activity->end;
  }
  return true;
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

void AddTraits(const DeviceRecord& activity, std::uint32_t home_context, Sample& sample) {
  sample.devices.insert(activity.device);
  if (activity.context != home_context) sample.in_other_context = true;
  if (activity.in_graph && activity.kind == ActivityKind::kKernel) sample.has_graph_kernels = true;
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
  return {KeyOf(record),    record.count, record.bytes, record.on_default_stream ? record.count : 0,
          blocks,           time,         each,         each,
          record.resources, grid,         record.block};
}

void Work::Add(const Work& more) {
  count += more.count;
  bytes += more.bytes;
  on_default_stream += more.on_default_stream;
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
  for (const Work& more : later.work) AddTo(work, more);
  for (const auto& [place, time] : later.gaps) gaps[place] += time;
  devices.insert(later.devices.begin(), later.devices.end());
  waits += later.waits;
  allocations += later.allocations;
  allocated_bytes += later.allocated_bytes;
  for (const auto& [name, range] : later.ranges) {
    ranges[name].busy += range.busy;
    for (const auto& [kernel, time] : range.kernels) ranges[name].kernels[kernel] += time;
  }
  ranges_known = ranges_known && later.ranges_known;
  sequential = sequential && later.sequential;
}

bool Sample::CountsEqual(const Sample& other) const {
  const auto same = [](const Work& a, const Work& b) {
    return a.key.Tie() == b.key.Tie() && a.count == b.count && a.bytes == b.bytes;
  };
  return waits == other.waits && allocations == other.allocations &&
         std::equal(work.begin(), work.end(), other.work.begin(), other.work.end(), same);
}

Sample MakeSample(Launched launched, Seconds host_time, std::uint32_t home_context, CallLog* log) {
  std::vector<const DeviceRecord*>& activities = launched.activities;
  std::sort(activities.begin(), activities.end(),
            [](const DeviceRecord* a, const DeviceRecord* b) { return a->start < b->start; });
  Sample sample;
  sample.host_time = host_time;

  LaunchIndex index(launched.calls);
  OrderedUnion busy;
  std::map<std::uint32_t, OrderedUnion> busy_in_stream;
  std::map<std::string, OrderedUnion> busy_in_range;
  for (const DeviceRecord* activity : activities) {
    busy.Add(*activity);
    OrderedUnion& stream = busy_in_stream[activity->stream];
    stream.Add(*activity);
    sample.busiest_stream = std::max<Seconds>(sample.busiest_stream, stream.total());
    AddTraits(*activity, home_context, sample);
    AddTo(sample.work, WorkOf(*activity));
    // Names are interned, so their addresses stand for them.
    sample.kernel_order =
        sample.kernel_order * 1'000'003 + std::hash<const char*>()(activity->name.data());
    const Origin& origin = index.Claim(*activity);
    if (origin.ranges) AddToRanges(*activity, *origin.ranges, busy_in_range, sample);
    if (log != nullptr) AddItem(Step{*activity, origin}, log->steps, *log);
  }
  sample.sequential = !sample.in_other_context && IsSequential(activities);
  sample.gpu_time = busy.total();
  if (!activities.empty()) sample.span_time = busy.until() - activities.front()->start;
  sample.ranges_known = index.ranges_known();
  AddHostCalls(launched.calls, index, sample, log);
  return sample;
}

}  // namespace kernelgate::internal
