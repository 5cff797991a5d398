#include "tests/support/fake_gpu.hpp"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "trace/kernel_names.hpp"

namespace kernelgate::internal {

using std::chrono::round;

void FakeGpu::Call(CallKind kind, std::string_view function, std::uint64_t bytes) {
  HostCall call{kind, ++correlation_, bytes, {function, nullptr, nullptr}};
  if (!ranges.empty()) call.origin.ranges = std::make_shared<std::vector<std::string>>(ranges);
  const std::lock_guard lock(mutex_);
  if (mode != TraceMode::kOff) records_.calls.push_back(call);
}

void FakeGpu::Wait() {
  Call(CallKind::kWait, "cudaDeviceSynchronize");
  Synchronize();
}

void FakeGpu::Allocate(std::uint64_t bytes) { Call(CallKind::kAllocation, "cudaMalloc", bytes); }

void FakeGpu::Queue(DeviceRecord activity, Nanoseconds length) {
  now_ += kLaunchCost;
  Nanoseconds& stream = stream_idle_at_[activity.stream];
  activity.start = std::max(
      {now_ + turn_delay, held_until_, mode == TraceMode::kSerialised ? idle_at_ : stream});
  activity.end = stream = activity.start + length;
  idle_at_ = std::max(idle_at_, activity.end);
  activity.correlation = correlation_;
  activity.on_default_stream = activity.stream == 0;
  if (faulted) activity.start = activity.end = {};
  const std::lock_guard lock(mutex_);
  if (mode != TraceMode::kOff && mode != TraceMode::kCallsOnly)
    records_.activities.push_back(activity);
}

void FakeGpu::Launch(const char* name, Nanoseconds length, How how) {
  DeviceRecord activity;
  activity.name = InternKernelName(name);
  activity.stream = how.stream;
  activity.in_graph = how.in_graph;
  activity.resources = how.resources;
  activity.context = how.context;
  activity.device = how.device;
  executed_ += length;
  Call(how.in_graph ? CallKind::kGraphLaunch : CallKind::kLaunch, "cudaLaunchKernel");
  if (mode == TraceMode::kConcurrent) length = round<Nanoseconds>(length * (1 + how.bias));
  if (mode == TraceMode::kSerialised) length += kSerialisedOverhead;
  Queue(activity, length);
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

void FakeGpu::SetTenants(int device, const Tenants& tenants) {
  const std::lock_guard lock(mutex_);
  tenants_[std::to_string(device)] = tenants;
}

void FakeGpu::Share(int device, unsigned other) {
  SetTenants(device, {{static_cast<unsigned>(getpid()), other}});
}

Tenants FakeGpu::ListTenants(const std::string& uuid) {
  const std::lock_guard lock(mutex_);
  return tenants_[uuid];
}

Tracer& FakeGpu::tracer() {
  if (tracer_problem) throw Error(*tracer_problem);
  return *this;
}

void FakeGpu::Synchronize() {
  if (faulted) throw GpuFault("CUDA_ERROR_ILLEGAL_ADDRESS");
  now_ = std::max(now_, idle_at_) + kWaitCost;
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
  idle_at_ = held_until_ = now_ + round<Nanoseconds>(hold);
  body();
  const Nanoseconds time = std::max(idle_at_, now_) - held_until_ + 2us;
  Synchronize();
  return time;
}

const Chip& FakeGpu::Describe(const std::string& chip) {
  chip_ = {chip, {}};
  for (const auto& [name, value] : metrics)
    chip_.metrics.push_back({name.substr(0, name.find('.')), "", {name.substr(name.find('.'))}});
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
