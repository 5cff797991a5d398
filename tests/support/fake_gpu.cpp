#include "tests/support/fake_gpu.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "gpu/memory_sources.hpp"
#include "gpu/open_ranges.hpp"
#include "gpu/stacks.hpp"
#include "trace/kernel_names.hpp"

namespace kernelgate::internal {

using std::chrono::round;

void FakeGpu::Call(CallKind kind, std::string_view function, std::uint64_t bytes) {
  HostCall call{
      kind, ++correlation_, bytes, {function, nullptr, nullptr, EnclosingRanges().entries}};
  if (!ranges.empty()) call.site.ranges = std::make_shared<std::vector<std::string>>(ranges);
  if (names_callers && level == CallbackLevel::kStacks) NoteCaller(call.site);
  const std::lock_guard lock(mutex_);
  if (mode == TraceMode::kConcurrent) records_.calls.push_back(call);
}

void FakeGpu::Enter(const std::string& name) {
  const std::lock_guard lock(mutex_);
  ranges.push_back(name);
  open_entries_.push_back(OpenRange(name, RangeScope::kThread));
  entry_times_[open_entries_.back()] = {now_, now_};
}

void FakeGpu::Leave() {
  const std::lock_guard lock(mutex_);
  entry_times_[open_entries_.back()].end = now_;
  CloseRange(open_entries_.back());
  open_entries_.pop_back();
  ranges.pop_back();
}

std::vector<RangeEntry> FakeGpu::TakeRangeEntries(bool at_end) {
  const std::lock_guard lock(mutex_);
  std::vector<RangeEntry> entries = TakeEndedEntries(at_end);
  for (RangeEntry& entry : entries) {
    entry.begin = entry_times_[entry.id].start;
    entry.end = entry_times_[entry.id].end;
  }
  return entries;
}

void FakeGpu::Wait() {
  const Nanoseconds start = now_;
  Call(CallKind::kWait, "cudaDeviceSynchronize");
  Synchronize();
  const std::lock_guard lock(mutex_);
  if (!records_.calls.empty()) records_.calls.back().waited = {start, now_};
}

void FakeGpu::ReadBack() {
  const Nanoseconds start = now_;
  Copy(Direction::kDeviceToHost, 4, 1us, MemoryKind::kPinned, CallKind::kBlockingCopy);
  Synchronize();
  const std::lock_guard lock(mutex_);
  if (!records_.calls.empty()) records_.calls.back().waited = {start, now_};
}

void FakeGpu::Hide(Nanoseconds length) {
  idle_at_ = held_until_ = std::max(now_, idle_at_) + length;
}

Mark FakeGpu::Now() {
  Mark mark = ReadClocks();
  mark.correlation = ++correlation_;
  return mark;
}

Mark FakeGpu::ReadClocks() {
  const Nanoseconds since = elapsed();
  return {0, kEpoch + since, 1000s + since - round<Nanoseconds>(since * slew)};
}

void FakeGpu::Allocate(std::uint64_t bytes) { Call(CallKind::kAllocation, "cudaMalloc", bytes); }

std::uint64_t FakeGpu::Malloc(std::uint64_t bytes) {
  static std::atomic<std::uint64_t> next = 1 << 20;
  const std::uint64_t address = next.fetch_add(bytes);
  Allocate(bytes);
  NoteAllocation(MemoryLedger::Source::kDriver, address, bytes);
  return address;
}

void FakeGpu::Free(std::uint64_t address) {
  ProcessLedger().Free(MemoryLedger::Source::kDriver, address);
  Wait();
}

void FakeGpu::Queue(DeviceRecord activity, Nanoseconds length) {
  const std::lock_guard lock(mutex_);
  now_ += kLaunchCost;
  if (mode == TraceMode::kConcurrent) now_ += traced_launch_cost;
  Nanoseconds& stream = stream_idle_at_[activity.stream];
  activity.start = std::max({now_ + turn_delay, held_until_, stream});
  activity.end = stream = activity.start + length;
  idle_at_ = std::max(idle_at_, activity.end);
  activity.correlation = correlation_;
  activity.on_default_stream = activity.stream == 0;
  if (faulted) activity.start = activity.end = {};
  if (mode == TraceMode::kConcurrent) records_.activities.push_back(activity);
}

void FakeGpu::Launch(const char* name, Nanoseconds length, How how) {
  DeviceRecord activity;
  activity.name = InternKernelName(name);
  activity.stream = how.stream;
  activity.in_graph = how.in_graph;
  activity.resources = how.resources;
  activity.context = how.context;
  activity.device = how.device;
  activity.grid.x = how.blocks > 0 ? how.blocks : how.bias > 0 ? 1 << 20 : 1;
  activity.launches_work = how.launches_work;
  executed_ += length;
  Call(how.in_graph ? CallKind::kGraphLaunch : CallKind::kLaunch, "cudaLaunchKernel");
  if (mode == TraceMode::kConcurrent) length = round<Nanoseconds>(length * (1 + how.bias));
  if (lists_launches_) {
    activity.end = length;
    launched_.push_back(WorkOf(activity));
  }
  Queue(activity, length);
  if (how.is_conditional && mode == TraceMode::kConcurrent) {
    const std::lock_guard lock(mutex_);
    records_.activities.back().correlation = 0;
  }
}

void FakeGpu::Copy(Direction direction, std::uint64_t bytes, Nanoseconds length, MemoryKind host,
                   CallKind call) {
  Call(call, call == CallKind::kAsyncCopy ? "cudaMemcpyAsync" : "cudaMemcpy");
  DeviceRecord activity;
  activity.kind = ActivityKind::kCopy;
  activity.source = direction == Direction::kHostToDevice ? host : MemoryKind::kDevice;
  activity.destination = direction == Direction::kDeviceToHost ? host : MemoryKind::kDevice;
  activity.direction = direction;
  activity.bytes = bytes;
  activity.stream = 1;
  Queue(activity, length);
}

void FakeGpu::Memset(std::uint64_t bytes, Nanoseconds length) {
  Call(CallKind::kMemset, "cudaMemsetAsync");
  DeviceRecord activity;
  activity.kind = ActivityKind::kMemset;
  activity.bytes = bytes;
  activity.stream = 1;
  Queue(activity, length);
}

void FakeGpu::SetProcesses(int device, const GpuProcesses& holders) {
  const std::lock_guard lock(mutex_);
  holders_[std::to_string(device)] = holders;
}

void FakeGpu::SetPeaks() {
  devices[0].peak_hertz = 1.98e9;
  devices[0].l2_bytes = 50 << 20;
  SmLimits& sm = devices[0].sm;
  sm.threads = 2048;
  sm.blocks = 32;
  sm.registers = 65536;
  sm.shared_bytes = 233472;
  sm.reserved_shared_bytes = 1024;
}

void FakeGpu::PlantConflicts(const std::string& kernel) {
  kernel_metrics[kernel] = {
      {kCompute, 10}, {kMemory, 90}, {kSharedTurns, 9e5}, {kConflicts, 8.1e5}};
}

void FakeGpu::Share(int device, unsigned other) {
  SetProcesses(device, {{static_cast<unsigned>(getpid()), other}});
}

GpuProcesses FakeGpu::ListProcesses(const std::string& uuid) {
  const std::lock_guard lock(mutex_);
  return holders_[uuid];
}

Tracer& FakeGpu::tracer() {
  if (tracer_problem) throw Error(*tracer_problem);
  attached = true;
  return *this;
}

GpuInfo FakeGpu::Prepare(CacheMode cache) {
  if (cache == CacheMode::kCold && free_bytes < 100 << 20) throw Error("No room to flush.");
  return devices[0];
}

void FakeGpu::Synchronize() {
  if (faulted) throw GpuFault("CUDA_ERROR_ILLEGAL_ADDRESS");
  now_ = std::max(now_, idle_at_) + kWaitCost + wake_up;
}

void FakeGpu::FlushCache() {
  ++flushes;
  Launch("kernelgate_flush", 35us);
}

double FakeGpu::ReadSmClock() {
  Launch("kernelgate_spin", 20us);
  Synchronize();
  return sm_clock;
}

Seconds FakeGpu::TimeWholeCall(const Body& body, Seconds hold) {
  ++timed_calls;
  const Nanoseconds start = idle_at_ = held_until_ =
      now_ + (has_second_context ? 0ns : round<Nanoseconds>(hold));
  body();
  const Nanoseconds time = std::max(idle_at_, now_) - start + (has_second_context ? 7us : 2us);
  Synchronize();
  return time;
}

std::vector<Work> FakeGpu::LaunchesOf(const Body& call) {
  launched_.clear();
  lists_launches_ = true;
  call();
  lists_launches_ = false;
  return launched_;
}

void FakeGpu::StartTimingLaunches(const std::set<std::string_view>& kernels) {
  ++timed_calls;
  timed_kernels_ = kernels;
  launched_.clear();
  lists_launches_ = true;
}

TimedKernels FakeGpu::TimedLaunches() {
  TimedKernels lines;
  if (untimed_period > 0 && timed_calls % untimed_period == 0) return lines;
  for (Work launch : launched_) {
    const auto ended = std::chrono::round<Nanoseconds>(launch.time) + kEventOverhead;
    launch.time = ended - (ended - event_phase) % event_step;
    if (timed_kernels_.count(launch.key.name) > 0 && launch.in_graph == 0)
      lines[launch.key.name].Add({1, launch.blocks, launch.time});
  }
  return lines;
}

Seconds FakeGpu::Between(Event start, Event stop) {
  Wait();
  spans_.push_back({start.correlation, stop.correlation, stop.time - start.time});
  return spans_.back().elapsed;
}

std::vector<Values> FakeGpu::ReadEachKernel(const std::vector<std::string>& wanted,
                                            std::size_t /*most_kernels*/, const Body& prepare,
                                            const Body& call) {
  if (no_counters) throw NoCounters(*no_counters);
  prepare();
  std::vector<Values> kernels;
  for (const Work& launch : LaunchesOf(call)) {
    Values all = kernel_metrics[std::string(launch.key.name)];
    all.insert(metrics.begin(), metrics.end());
    all["sm__ctas_launched.sum"] = launch.blocks;
    all["gpu__time_duration.sum"] = 1e9 * launch.time.count();
    all["smsp__inst_executed.sum"] += std::round(1e9 * launch.time.count());
    all["dram__bytes.sum.per_second"] = all["dram__bytes.sum"] / launch.time.count();
    Values& read = kernels.emplace_back();
    for (const std::string& metric : wanted) read[metric] = all.at(metric);
  }
  return kernels;
}

const Chip& FakeGpu::Describe(const std::string& chip) {
  chip_ = {chip, {}};
  for (const auto& [name, value] : metrics) {
    const std::string base = name.substr(0, name.find('.'));
    if (chip_.metrics.empty() || chip_.metrics.back().name != base)
      chip_.metrics.push_back({base, "", {}});
    chip_.metrics.back().suffixes.push_back(name.substr(base.size()));
  }
  return chip_;
}

Values FakeGpu::Read(const std::vector<std::string>& wanted, const Body& prepare,
                     const Body& call) {
  if (no_counters) throw NoCounters(*no_counters);
  Values values;
  for (const std::string& metric : wanted) {
    ++passes;
    prepare();
    executed_ = {};
    call();
    values[metric] = metrics.at(metric);
    if (metric == "smsp__inst_executed.sum")
      values[metric] += static_cast<double>(executed_.count());
  }
  return values;
}

Records FakeGpu::Drain() {
  const std::lock_guard lock(mutex_);
  most_records = std::max(most_records, records_.activities.size());
  records_.dropped = std::exchange(dropped, 0);
  std::reverse(records_.activities.begin(), records_.activities.end());  // CUPTI keeps no order.
  return std::exchange(records_, {});
}

std::optional<std::string> FakeGpu::TakeFailedCall() { return std::exchange(failed_call, {}); }

}  // namespace kernelgate::internal
