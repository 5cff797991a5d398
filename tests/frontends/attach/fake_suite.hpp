#pragma once

#include <cstdlib>
#include <memory>

#include "session/process.hpp"
#include "tests/support/fake_gpu.hpp"

namespace fake_suite {

using namespace std::chrono_literals;
using kernelgate::internal::FakeGpu;

inline FakeGpu* const gpu = [] {
  auto fake = std::make_unique<FakeGpu>();
  FakeGpu* const kept = fake.get();
  if (std::getenv("FAKE_NO_GPU") != nullptr) fake->absent = "no driver";
  kernelgate::internal::UseGpu(std::move(fake));
  return kept;
}();

inline void Work() {
  gpu->Launch("work", 20us);
  if (std::getenv("FAKE_EXTRA_COPY") != nullptr)
    gpu->Copy(kernelgate::Direction::kDeviceToDevice, 4, 1us);
}

}  // namespace fake_suite
