#include "gpu/cuda_device.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <set>

#include "base/statistics.hpp"
#include "gpu/call_watcher.hpp"
#include "gpu/device_info.hpp"
#include "gpu/nvml.hpp"

namespace kernelgate::internal {
namespace {

// Whether the context has only some of its device's multiprocessors, as a green one does.
bool IsPartOfDevice([[maybe_unused]] const Driver& driver, [[maybe_unused]] CUcontext context,
                    [[maybe_unused]] CUdevice device) {
#if CUDA_VERSION >= 12040
  auto* const ask = driver.library.Find<decltype(cuCtxGetDevResource)>("cuCtxGetDevResource");
  CUdevResource part{};
  if (ask != nullptr && ask(context, &part, CU_DEV_RESOURCE_TYPE_SM) == CUDA_SUCCESS) {
    return static_cast<int>(part.sm.smCount) <
           driver.Attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  }
#endif
  return false;
}

}  // namespace

void CudaDevice::Select(CUdevice device) {
  driver_.Check(driver_.cuDevicePrimaryCtxRetain(&home_, device), "create a CUDA context");
  driver_.Check(driver_.cuCtxSetCurrent(home_), "switch to a CUDA context");
  device_ = device;
}

CUcontext CudaDevice::Home() {
  if (!contexts_.Id(home_)) Select(device_);  // None yet, or cudaDeviceReset ended it.
  return home_;
}

OwnWork& CudaDevice::WorkIn(CUcontext current) {
  unsigned long long id = 0;
  driver_.Check(driver_.cuCtxGetId(current, &id), "use a CUDA context");
  return work_.try_emplace(id, driver_, contexts_).first->second;
}

GpuInfo CudaDevice::Prepare(CacheMode cache) {
  driver_.cuCtxGetCurrent(&home_);
  // Work in our own context is taken to have the whole device, so a green context is never ours.
  if (contexts_.Id(home_) && driver_.cuCtxGetDevice(&device_) == CUDA_SUCCESS &&
      IsPartOfDevice(driver_, home_, device_))
    driver_.Check(driver_.cuDevicePrimaryCtxRetain(&home_, device_), "use a CUDA context");
  const ContextScope scope = EnterHome();
  driver_.Check(driver_.cuCtxGetDevice(&device_), "use a CUDA context");
  GpuInfo gpu = DescribeOnce(device_);
  RequireSupported(gpu);
  OwnWork& work = WorkIn(home_);
  if (cache == CacheMode::kCold) work.ReserveFlushBuffer();
  return gpu;
}

// Asking for the memory clock takes over half a millisecond.
GpuInfo CudaDevice::DescribeOnce(CUdevice device) {
  const std::lock_guard lock(infos_mutex_);
  if (infos_.count(device) == 0) infos_.emplace(device, Describe(device));
  return infos_.at(device);
}

GpuInfo CudaDevice::Describe(CUdevice device) const {
  std::array<char, 256> name{};
  driver_.Check(driver_.cuDeviceGetName(name.data(), name.size() - 1, device), "name the GPU");
  CUuuid uuid{};
  driver_.Check(driver_.cuDeviceGetUuid_v2(&uuid, device), "identify the GPU");
  return DescribeDevice(name.data(), UuidText(uuid), [&](CUdevice_attribute which) {
    int value = 0;
    driver_.cuDeviceGetAttribute(&value, which, device);
    return value;
  });
}

DeviceState CudaDevice::Inspect() {
  const GpuInfo info = Prepare(CacheMode::kHot);
  const ContextScope scope = EnterHome();
  return {FreeBytes(), WorkIn(home_).flush_bytes() + kBytesForTracing, info};
}

std::uint64_t CudaDevice::FreeBytes() {
  const ContextScope scope = EnterHome();
  std::size_t free = 0;
  std::size_t total = 0;
  driver_.Check(driver_.cuMemGetInfo(&free, &total), "read the free memory");
  return free;
}

void CudaDevice::Synchronize() {
  const OwnCalls own;
  for (CUcontext context : contexts_.Live()) {
    const ContextScope scope(driver_, context);
    const CUresult result = driver_.cuCtxSynchronize();
    if (result == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED) {
      throw Error(
          "A stream is still capturing a graph, so the GPU cannot be waited for. Call "
          "cudaStreamEndCapture before Measure, or before the body returns.");
    }
    if (result == CUDA_ERROR_DEINITIALIZED)
      throw Error("CUDA has shut down. Measure before main returns.");
    if (result != CUDA_SUCCESS) throw GpuFault(driver_.Describe(result));
  }
}

void CudaDevice::UnpinCache() {
  const OwnCalls own;
  for (CUcontext context : contexts_.Live()) {
    const ContextScope scope(driver_, context);
    if (const auto work = work_.find(contexts_.Id(context).value_or(0)); work != work_.end())
      work->second.LaunchUnpin();
  }
}

void CudaDevice::FlushCache() {
  const OwnCalls own;
  std::set<CUdevice> flushed;
  for (CUcontext context : contexts_.Live()) {
    const ContextScope scope(driver_, context);
    CUdevice device = 0;
    driver_.Check(driver_.cuCtxGetDevice(&device), "use a CUDA context");
    if (flushed.insert(device).second) WorkIn(context).LaunchFlush();
  }
}

void CudaDevice::LaunchEmpty() {
  const ContextScope scope = EnterHome();
  WorkIn(home_).LaunchEmpty();
}

void CudaDevice::LaunchEmptyGrid(double blocks_on_each) {
  const ContextScope scope = EnterHome();
  WorkIn(home_).LaunchEmptyGrid(blocks_on_each);
}

Seconds CudaDevice::LaunchCost() {
  const ContextScope scope = EnterHome();
  const OwnWork& work = WorkIn(home_);
  std::vector<double> costs(24);
  for (double& cost : costs) {
    const auto start = std::chrono::steady_clock::now();
    work.LaunchEmpty();
    cost = Seconds(std::chrono::steady_clock::now() - start).count();
  }
  Synchronize();
  return Seconds(InterquartileMean(costs));
}

const OwnWork& CudaDevice::Spin(Seconds duration) {
  const OwnCalls own;
  const ContextScope scope = EnterHome();
  const OwnWork& work = WorkIn(home_);
  work.LaunchSpin(duration);
  Synchronize();
  return work;
}

double CudaDevice::ReadSmClock() { return Spin(kClockKernel).spin_hertz(); }

// Longer than any process's turn.
Seconds CudaDevice::LongestPause() { return Spin(std::chrono::milliseconds(8)).spin_pause(); }

// Where no event can enclose the work, the host's clock gives a looser bound.
bool CudaDevice::TimesWholeCallsOnHost() {
  return driver_.context_record_event == nullptr || contexts_.Live().size() > 1;
}

Seconds CudaDevice::TimeWholeCall(const Body& body, Seconds hold) {
  CUcontext home = Home();
  if (TimesWholeCallsOnHost()) {
    const auto start = std::chrono::steady_clock::now();
    body();
    Synchronize();
    return std::chrono::steady_clock::now() - start;
  }
  const auto at_home = [&](const auto& step) {
    const ContextScope scope(driver_, home);
    return step(WorkIn(home));
  };
  at_home([&](const OwnWork& work) {
    work.LaunchSpin(hold);
    work.StartTimer(home);
  });
  body();
  return at_home([&](const OwnWork& work) {
    work.StopTimer(home);
    Synchronize();
    return work.ReadTimer();
  });
}

void CudaDevice::StartTimingLaunches(const std::set<std::string_view>& kernels) {
  const ContextScope scope = EnterHome();
  launch_timer_.Start(home_, WorkIn(home_), kernels);
}

std::vector<std::string> CudaDevice::Throttling() {
  return ReadThrottling(DescribeOnce(device_).uuid);
}

}  // namespace kernelgate::internal
