#include "gpu/contexts.hpp"

#include <algorithm>

namespace kernelgate::internal {
namespace {

void AddOnce(CUcontext context, std::vector<CUcontext>& contexts) {
  if (std::find(contexts.begin(), contexts.end(), context) == contexts.end()) {
    contexts.push_back(context);
  }
}

}  // namespace

ContextScope::ContextScope(const Driver& driver, CUcontext context) : driver_(driver) {
  driver_.cuCtxGetCurrent(&previous_);
  switched_ = previous_ != context;
  if (switched_) driver_.Check(driver_.cuCtxSetCurrent(context), "switch to a CUDA context");
}

ContextScope::~ContextScope() {
  if (switched_) driver_.cuCtxSetCurrent(previous_);
}

void Contexts::OnCreated(CUcontext context) {
  const std::lock_guard lock(mutex_);
  AddOnce(context, seen_);
}

void Contexts::OnDestroyed(CUcontext context) {
  SetLatestStream(nullptr);
  const std::lock_guard lock(mutex_);
  seen_.erase(std::remove(seen_.begin(), seen_.end(), context), seen_.end());
}

std::vector<CUcontext> Contexts::Live() {
  std::unique_lock lock(mutex_);
  std::vector<CUcontext> live = seen_;
  lock.unlock();
  // A green context cannot be made current unless the program converts it. Waiting for its parent
  // waits for it too.
  live.erase(std::remove_if(live.begin(), live.end(), [&](CUcontext seen) { return !Id(seen); }),
             live.end());

  CUcontext context = nullptr;
  if (driver_.cuCtxGetCurrent(&context) == CUDA_SUCCESS && Id(context)) AddOnce(context, live);
  int devices = 0;
  driver_.cuDeviceGetCount(&devices);
  for (CUdevice device = 0; device < devices; ++device) {
    unsigned flags = 0;
    int active = 0;
    driver_.cuDevicePrimaryCtxGetState(device, &flags, &active);
    if (active != 0 && driver_.cuDevicePrimaryCtxRetain(&context, device) == CUDA_SUCCESS) {
      AddOnce(context, live);
      driver_.cuDevicePrimaryCtxRelease(device);
    }
  }
  return live;
}

CUstream Contexts::LatestStream() const {
  CUstream stream = latest_stream_;
  CUcontext current = nullptr;
  CUcontext owner = nullptr;
  driver_.cuCtxGetCurrent(&current);
  return driver_.cuStreamGetCtx(stream, &owner) == CUDA_SUCCESS && owner == current ? stream
                                                                                    : nullptr;
}

std::optional<unsigned long long> Contexts::Id(CUcontext context) const {
  unsigned long long id = 0;
  if (context == nullptr || driver_.cuCtxGetId(context, &id) != CUDA_SUCCESS) return std::nullopt;
  return id;
}

}  // namespace kernelgate::internal
