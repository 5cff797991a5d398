// Puts the fake GPU under the Python package, which loads this library with ctypes.

#include <cstdint>
#include <memory>

#include "session/process.hpp"
#include "tests/support/fake_gpu.hpp"

namespace {

using kernelgate::internal::FakeGpu;
using kernelgate::internal::Nanoseconds;

FakeGpu& gpu = []() -> FakeGpu& {
  auto owner = std::make_unique<FakeGpu>();
  FakeGpu& made = *owner;
  made.names_callers = true;
  kernelgate::internal::UseGpu(std::move(owner));
  return made;
}();

}  // namespace

extern "C" {

void Launch(const char* name, std::int64_t nanoseconds) {
  gpu.Launch(name, Nanoseconds(nanoseconds));
}
void Stall(std::int64_t nanoseconds) { gpu.Sleep(Nanoseconds(nanoseconds)); }
std::uint64_t Malloc(std::uint64_t bytes) { return gpu.Malloc(bytes); }
void Free(std::uint64_t address) { gpu.Free(address); }
void Wait() { gpu.Wait(); }
void ReadBack() { gpu.ReadBack(); }
void Fault() { gpu.faulted = true; }
void DropRecord() { gpu.dropped = 1; }
void Remove() { gpu.absent = "no driver"; }
void Share(unsigned other) { gpu.Share(0, other); }
void PlantConflicts(const char* kernel) { gpu.PlantConflicts(kernel); }
bool HoldsCupti() { return gpu.attached; }

}  // extern "C"
