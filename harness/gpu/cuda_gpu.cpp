#include "gpu/cuda_gpu.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <optional>

#include "base/units.hpp"
#include "gpu/contexts.hpp"
#include "gpu/counter_reader.hpp"
#include "gpu/cuda_device.hpp"
#include "gpu/cupti_tracer.hpp"
#include "gpu/device_info.hpp"
#include "gpu/driver.hpp"
#include "gpu/nvml.hpp"

namespace kernelgate::internal {
namespace {

class CudaGpu final : public Gpu {
 public:
  void Attach() override {
    try {
      if (LoadDriver()) tracer();
    } catch (const Error&) {
      // Asking for the tracer tries again, and reports it.
    }
  }

  void Detach() override {
    if (tracer_ != nullptr) tracer_->Unsubscribe();
  }

  void AwaitStartedWork() override {
    try {
      if (LoadDriver()) cuda_->device.Synchronize();
    } catch (const Error&) {
      // The work has ended all the same, and the program's next call gets the error.
    }
  }

  std::optional<std::string> WhyAbsent() override {
    if (!LoadDriver()) return "the NVIDIA driver's libcuda.so.1 was not found";
    const CUresult result = cuda_->driver.cuInit(0);
    if (result == CUDA_ERROR_STUB_LIBRARY)
      return "libcuda.so.1 is the toolkit's stub, not a driver";
    if (result != CUDA_ERROR_NO_DEVICE) {
      cuda_->driver.Check(result, "start CUDA");
      if (DeviceCount() > 0) {
        const std::vector<GpuInfo> all = Devices();
        const auto is_older = [](const GpuInfo& a, const GpuInfo& b) {
          return strverscmp(a.compute_capability.c_str(), b.compute_capability.c_str()) < 0;
        };
        if (!all.empty()) RequireSupported(*std::max_element(all.begin(), all.end(), is_older));
        return std::nullopt;
      }
    }
    const char* const visible = std::getenv("CUDA_VISIBLE_DEVICES");
    if (visible == nullptr) return "the driver sees no device";
    return fmt::format("the driver sees no device with CUDA_VISIBLE_DEVICES='{}'", visible);
  }

  void SelectDevice(int ordinal) override {
    if (ordinal >= DeviceCount()) {
      throw Error(fmt::format(
          "There is no GPU {}: this process sees {}, numbered from 0. Check --gpu_device and "
          "CUDA_VISIBLE_DEVICES.",
          ordinal, CountOf(static_cast<std::uint64_t>(DeviceCount()), "GPU")));
    }
    cuda_->device.Select(ordinal);
  }

  Device& device() override { return cuda_->device; }

  CuptiTracer& tracer() override {
    if (!LoadDriver()) throw Error("The NVIDIA driver's libcuda.so.1 was not found. Install it.");
    if (tracer_ == nullptr)
      tracer_ = new CuptiTracer(cuda_->driver, cuda_->contexts, cuda_->launch_timer);
    tracer_->Subscribe();
    return *tracer_;
  }

  CounterReader& counters() override {
    if (!counters_)
      counters_ = MakeCounterReader(LoadDriver() ? &cuda_->device : nullptr,
                                    [this]() -> CuptiTracer& { return tracer(); });
    return *counters_;
  }

  Versions versions() override {
    return {cuda_ ? cuda_->driver.Version() : "", tracer_ != nullptr ? tracer_->Version() : ""};
  }

  std::vector<GpuInfo> Devices() override {
    const std::lock_guard lock(devices_mutex_);
    if (!cuda_ || !devices_.empty()) return devices_;
    try {
      for (int ordinal = 0, count = DeviceCount(); ordinal < count; ++ordinal)
        devices_.push_back(cuda_->device.DescribeOnce(ordinal));
    } catch (const Error&) {
      devices_.clear();
    }
    return devices_;
  }

  GpuProcesses ListProcesses(const std::string& uuid) override { return ReadProcesses(uuid); }

  Installation InspectInstallation() override {
    Installation found;
    found.toolkit_cuda = CUDA_VERSION;
    found.toolkit_cupti = CUPTI_API_VERSION;
    found.driver_release = DriverRelease();
    if (cuda_) cuda_->driver.cuDriverGetVersion(&found.driver_cuda);
    try {
      const Cupti cupti = Cupti::Load();
      found.cupti_version = cupti.Version();
      found.cupti_path = cupti.library.Path();
    } catch (const Error& error) {
      found.cupti_problem = error.what();
    }
    return found;
  }

  DeviceState InspectDevice() override { return cuda_->device.Inspect(); }

 private:
  struct Cuda {
    explicit Cuda(const SharedLibrary& library) : driver{library} {}

    Driver driver;
    Contexts contexts{driver};
    LaunchTimer launch_timer{driver};
    CudaDevice device{driver, contexts, launch_timer};
  };

  bool LoadDriver() {
    if (!cuda_) {
      const SharedLibrary library("libcuda.so.1");
      if (library.loaded()) cuda_ = std::make_unique<Cuda>(library);
    }
    return cuda_ != nullptr;
  }

  int DeviceCount() const {
    int count = 0;
    cuda_->driver.Check(cuda_->driver.cuDeviceGetCount(&count), "count the GPUs");
    return count;
  }

  std::unique_ptr<Cuda> cuda_;
  std::mutex devices_mutex_;
  std::vector<GpuInfo> devices_;
  CuptiTracer* tracer_ = nullptr;  // Never destroyed, as CUPTI may hold the pointer.
  std::unique_ptr<CounterReader> counters_;
};

}  // namespace

std::unique_ptr<Gpu> MakeCudaGpu() { return std::make_unique<CudaGpu>(); }

}  // namespace kernelgate::internal
