#include "gpu/own_work.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>

#include "base/units.hpp"
#include "trace/records.hpp"

// own_kernels.cu, compiled for every major architecture, and as PTX. Loading it through the driver
// keeps a second CUDA runtime out of the user's process.
asm(".pushsection .rodata\n"
    ".balign 16\n"
    ".local kernelgate_own_kernels, kernelgate_own_ptx\n"
    "kernelgate_own_kernels: .incbin \"" KERNELGATE_OWN_KERNELS
    ".fatbin\"\n"
    "kernelgate_own_ptx: .incbin \"" KERNELGATE_OWN_KERNELS
    ".ptx\"\n"
    ".byte 0\n"
    ".popsection");
extern "C" __attribute__((visibility("hidden"))) const unsigned char kernelgate_own_kernels[];
extern "C" __attribute__((visibility("hidden"))) const char kernelgate_own_ptx[];
#include "gpu/call_watcher.hpp"

namespace kernelgate::internal {
namespace {

// The PTX is for a driver that is older than the compiler, and for GPUs such as the Jetson Orin,
// which run no other model's machine code. A driver refuses PTX that claims to be newer than
// itself, and these kernels use nothing that CUDA 12.0 lacks.
CUresult LoadOwnKernels(const Driver& driver, CUmodule& module) {
  int driver_version = 0;
  driver.cuDriverGetVersion(&driver_version);
  if (driver_version / 1000 >= CUDA_VERSION / 1000 &&
      driver.cuModuleLoadData(&module, kernelgate_own_kernels) == CUDA_SUCCESS)
    return CUDA_SUCCESS;
  const std::string_view ptx = kernelgate_own_ptx;
  const std::string of_cuda_12 = fmt::format(".version 8.0\n{}", ptx.substr(ptx.find(".target")));
  return driver.cuModuleLoadData(&module, of_cuda_12.c_str());
}

}  // namespace

OwnWork::OwnWork(const Driver& driver, const Contexts& contexts)
    : driver_(driver), contexts_(contexts) {
  const auto check = [&](CUresult result) { driver_.Check(result, "load kernelgate's kernels"); };
  CUmodule module = nullptr;
  void* mapped = nullptr;
  check(driver_.cuCtxGetDevice(&device_));
  check(LoadOwnKernels(driver_, module));
  check(driver_.cuModuleGetFunction(&empty_, module, "kernelgate_empty"));
  check(driver_.cuModuleGetFunction(&spin_, module, "kernelgate_spin"));
  check(driver_.cuModuleGetFunction(&hold_, module, "kernelgate_hold"));
  check(driver_.cuModuleGetFunction(&flush_, module, "kernelgate_flush"));
  check(driver_.cuModuleGetFunction(&pin_, module, "kernelgate_pin"));
  check(driver_.cuModuleGetFunction(&unpin_, module, "kernelgate_unpin"));
  timer_ = MakeEvents();
  check(driver_.cuMemHostAlloc(&mapped, sizeof(Mapped), CU_MEMHOSTALLOC_DEVICEMAP));
  mapped_ = new (mapped) Mapped;
  multiprocessors_ = driver_.Attribute(device_, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  flush_bytes_ =
      2 * static_cast<std::size_t>(driver_.Attribute(device_, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE));
}

void OwnWork::LaunchEmpty() const { Launch(empty_, 1, 32, nullptr, contexts_.LatestStream()); }

void OwnWork::LaunchEmptyGrid(double blocks_on_each) const {
  Launch(empty_, static_cast<int>(blocks_on_each * multiprocessors_), 32, nullptr,
         contexts_.LatestStream());
}

void OwnWork::LaunchSpin(Seconds duration) const {
  auto nanoseconds = static_cast<std::uint64_t>(std::chrono::ceil<Nanoseconds>(duration).count());
  double* found = mapped_->spin_found.data();
  std::array<void*, 2> arguments = {&nanoseconds, &found};
  Launch(spin_, 1, 1, arguments.data(), contexts_.LatestStream());
}

void OwnWork::Hold(CUstream stream, Seconds most) const {
  void* released = &mapped_->releases;
  std::uint64_t ticket = mapped_->releases + 1;
  auto nanoseconds = static_cast<std::uint64_t>(std::chrono::ceil<Nanoseconds>(most).count());
  std::array<void*, 3> arguments = {static_cast<void*>(&released), &ticket, &nanoseconds};
  Launch(hold_, 1, 1, arguments.data(), stream);
}

void OwnWork::ReserveFlushBuffer() {
  if (flush_buffer_ != 0) return;
  const OwnCalls own;
  driver_.Check(driver_.cuMemAlloc(&flush_buffer_, flush_bytes_),
                fmt::format("allocate {} to flush the L2 cache (--gpu_cache=hot needs none)",
                            Format({static_cast<double>(flush_bytes_), Unit::kBytes})));
}

void OwnWork::LaunchFlush() {
  constexpr std::size_t kBytesPerLoad = 16;
  ReserveFlushBuffer();
  std::uint64_t loads = flush_bytes_ / kBytesPerLoad;
  bool never = false;
  std::array<void*, 3> arguments = {&flush_buffer_, &loads, &never};
  Launch(flush_, 8 * multiprocessors_, 256, arguments.data(), contexts_.LatestStream());
}

void OwnWork::LaunchUnpin() {
  constexpr std::size_t kBytesPerLine = 128;
  constexpr std::size_t kTimesTheRoom = 3;  // Once does not displace all; twice was seen to.
  std::size_t room = 0;
  driver_.cuCtxGetLimit(&room, CU_LIMIT_PERSISTING_L2_CACHE_SIZE);
  if (room == 0 || flush_buffer_ == 0) return;
  // The driver's own way uses a second stream, so it is only for where our PTX had to be loaded.
  int compiled_for = 0;
  driver_.cuFuncGetAttribute(&compiled_for, CU_FUNC_ATTRIBUTE_PTX_VERSION, pin_);
  if (compiled_for < 80) {
    driver_.cuCtxResetPersistingL2Cache();
    return;
  }
  std::uint64_t lines = std::min(kTimesTheRoom * room, flush_bytes_) / kBytesPerLine;
  bool never = false;
  std::array<void*, 3> arguments = {&flush_buffer_, &lines, &never};
  for (CUfunction kernel : {pin_, unpin_})
    Launch(kernel, 8 * multiprocessors_, 256, arguments.data(), contexts_.LatestStream());
}

void OwnWork::StartTimer(CUcontext context) const {
  driver_.Check(driver_.cuEventRecord(timer_.start, contexts_.LatestStream()), "start a timer");
  driver_.Check(driver_.context_wait_event(context, timer_.start), "start a timer");
}

void OwnWork::StopTimer(CUcontext context) const {
  driver_.Check(driver_.context_record_event(context, timer_.stop), "stop a timer");
}

EventPair OwnWork::MakeEvents() const {
  EventPair events;
  for (CUevent* event : {&events.start, &events.stop})
    driver_.Check(driver_.cuEventCreate(event, CU_EVENT_DEFAULT), "make a timer");
  return events;
}

EventPair OwnWork::Events(std::size_t index) {
  while (events_.size() <= index) events_.push_back(MakeEvents());
  return events_[index];
}

Seconds OwnWork::Between(EventPair events) const {
  float milliseconds = 0;
  driver_.Check(driver_.event_elapsed_time(&milliseconds, events.start, events.stop),
                "read a timer");
  return std::chrono::duration<double, std::milli>(milliseconds);
}

void OwnWork::Launch(CUfunction kernel, int blocks, int threads, void** arguments,
                     CUstream stream) const {
  driver_.Check(
      driver_.cuLaunchKernel(kernel, static_cast<unsigned>(blocks), 1, 1,
                             static_cast<unsigned>(threads), 1, 1, 0, stream, arguments, nullptr),
      "launch one of kernelgate's kernels");
}

}  // namespace kernelgate::internal
