#include "measure/freed_memory.hpp"

#include <algorithm>

namespace kernelgate::internal {

void FreedMemory::AfterTearDown(Device& device, Tracer& tracer) {
  // The driver does not tell when it is done. An H200 needs about 2.5 ms.
  constexpr std::chrono::milliseconds kForEachGib(3);
  const std::optional<std::uint64_t> free = device.FreeBytes();
  if (!free || !free_before_ || *free <= *free_before_) return;
  const double gib = static_cast<double>(*free - *free_before_) / (1 << 30);
  cleared_at_ = std::max<Seconds>(cleared_at_, tracer.ReadClocks().steady + gib * kForEachGib);
}

Seconds FreedMemory::TimeLeft(Tracer& tracer) const {
  return std::max<Seconds>(cleared_at_ - tracer.ReadClocks().steady, Seconds());
}

}  // namespace kernelgate::internal
