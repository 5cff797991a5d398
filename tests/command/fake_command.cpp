// The `kernelgate` command on a fake GPU.

#include <cstdlib>

#include "frontends/cli/commands.hpp"
#include "session/process.hpp"
#include "tests/support/fake_gpu.hpp"

int main(int argc, char** argv) {
  auto gpu = std::make_unique<kernelgate::internal::FakeGpu>();
  if (std::getenv("FAKE_NO_GPU") != nullptr) gpu->absent = "no driver";
  if (std::getenv("FAKE_OTHER_PROCESS") != nullptr) gpu->SetProcesses(0, {{77}});
  if (std::getenv("FAKE_TWO_GPUS") != nullptr)
    gpu->devices.push_back({"Fake H100", "9.0", 1e12, "1"});
  kernelgate::internal::UseGpu(std::move(gpu));
  return kernelgate::internal::RunCommandLine(argc, argv);
}
