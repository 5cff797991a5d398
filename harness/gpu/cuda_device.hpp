#pragma once

#include <map>
#include <mutex>

#include "gpu/contexts.hpp"
#include "gpu/driver.hpp"
#include "gpu/launch_timer.hpp"
#include "gpu/own_work.hpp"
#include "measure/gpu.hpp"

namespace kernelgate::internal {

/// The device whose context is current when a measurement starts.
class CudaDevice final : public Device {
 public:
  CudaDevice(const Driver& driver, Contexts& contexts, LaunchTimer& launch_timer)
      : driver_(driver), contexts_(contexts), launch_timer_(launch_timer) {}

  /// Makes the device's primary context current, which the CUDA runtime then adopts.
  void Select(CUdevice device);

  /// The context in which our own work runs, and its device.
  CUcontext Home();
  ContextScope EnterHome() { return {driver_, Home()}; }
  CUdevice ordinal() const { return device_; }

  /// May be called on any thread.
  GpuInfo DescribeOnce(CUdevice device);
  DeviceState Inspect();

  GpuInfo Prepare(CacheMode cache) override;
  void Synchronize() override;
  void UnpinCache() override;
  void FlushCache() override;
  void LaunchEmpty() override;
  void LaunchEmptyGrid(double blocks_on_each) override;
  Seconds LaunchCost() override;
  double ReadSmClock() override;
  Seconds LongestPause() override;
  Seconds TimeWholeCall(const Body& body, Seconds hold) override;
  bool TimesWholeCallsOnHost() override;
  void StartTimingLaunches(const std::set<std::string_view>& kernels) override;
  void StopTimingLaunches() override { launch_timer_.Stop(); }
  TimedKernels TimedLaunches() override { return launch_timer_.Read(); }
  std::uint64_t FreeBytes() override;
  std::vector<std::string> Throttling() override;

 private:
  GpuInfo Describe(CUdevice device) const;
  const OwnWork& Spin(Seconds duration);
  OwnWork& WorkIn(CUcontext current);

  const Driver& driver_;
  Contexts& contexts_;
  LaunchTimer& launch_timer_;
  CUdevice device_ = 0;
  CUcontext home_ = nullptr;
  std::map<unsigned long long, OwnWork> work_;  // By context id.
  std::mutex infos_mutex_;
  std::map<CUdevice, GpuInfo> infos_;
};

}  // namespace kernelgate::internal
