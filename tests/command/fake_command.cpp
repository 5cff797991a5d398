// The `kernelgate` command on a fake GPU.

#include <cstdlib>

#include "frontends/cli/commands.hpp"
#include "session/harness.hpp"
#include "tests/support/fake_gpu.hpp"

int main(int argc, char** argv) {
  auto gpu = std::make_unique<kernelgate::internal::FakeGpu>();
  if (std::getenv("FAKE_NO_GPU") != nullptr) gpu->absent = "no driver";
  if (std::getenv("FAKE_OTHER_PROCESS") != nullptr) gpu->conditions.other_processes = {77};
  if (std::getenv("FAKE_TWO_GPUS") != nullptr)
    gpu->installation.devices.emplace_back("1: Fake H100");
  kernelgate::internal::Harness::Get().UseGpu(std::move(gpu));
  return kernelgate::internal::RunCommandLine(argc, argv);
}
