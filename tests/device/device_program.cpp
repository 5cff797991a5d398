// A CUDA program that knows nothing of kernelgate. Each argument is a step that it takes.

#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <functional>
#include <map>
#include <thread>

#include "kernels/pipeline.hpp"
#include "kernels/yardstick.hpp"
#include "tests/device/test_kernels.hpp"

namespace {

using namespace std::chrono_literals;

template <typename... Arguments>
int CallCupti(const char* function, Arguments... arguments) {
  void* const cupti = dlopen(CUPTI_LIBRARY, RTLD_NOW);
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(cupti, function))(arguments...);
}

void Subscribe() {
  void* subscriber = nullptr;
  if (CallCupti(
          "cuptiSubscribe", &subscriber, +[] {}, nullptr) != 0)
    std::exit(4);
}

void TakeTheRecords() {
  CallCupti(
      "cuptiActivityRegisterCallbacks",
      +[](void** data, std::size_t* size, std::size_t* most_records) {
        *size = 1 << 20;
        *data = std::malloc(*size);
        *most_records = 0;
      },
      +[](void*, std::uint32_t, void* data) { std::free(data); });
}

// The first step waits in any case, and so does the code between steps.
void RunSteps(bool seventh_waits) {
  for (int step = 1; step <= 10; ++step) {
    nvtxRangePushA("forward");
    samples::Spin(10us);
    std::thread([] { samples::Empty(); }).join();
    if (step == 1 || (step == 7 && seventh_waits)) cudaStreamSynchronize(nullptr);
    nvtxRangePop();
    samples::Empty();
    cudaDeviceSynchronize();
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, std::function<void()>> steps = {
      {"start", [] { cudaFree(nullptr); }},
      {"empty", [] { samples::Empty(); }},
      {"spin", [] { samples::Spin(10us); }},
      {"long", [] { samples::Spin(50ms); }},
      {"anonymous", [] { test_kernels::LaunchAnonymous(nullptr); }},
      {"pipeline", [] { samples::Pipeline(1000).Run(); }},
      {"thread", [] { std::thread([] { samples::Empty(); }).join(); }},
      {"range", [] { nvtxRangePushA("step"); }},
      {"steps", [] { RunSteps(false); }},
      {"steps-that-wait", [] { RunSteps(true); }},
      {"_exit", [] { _exit(0); }},
      {"sync", [] { cudaDeviceSynchronize(); }},
      {"reset", [] { cudaDeviceReset(); }},
      {"fault", test_kernels::Fault},
      {"wide", test_kernels::LaunchTooWide},
      {"subscribe", Subscribe},
      {"profile", TakeTheRecords},
      {"pause", [] { std::this_thread::sleep_for(500ms); }},
      {"hang", [] { std::this_thread::sleep_for(60s); }},
      {"fork", [] { fork() == 0 ? std::exit(0) : static_cast<void>(wait(nullptr)); }},
      {"fail", [] { std::exit(3); }},
      {"abort", [] { std::abort(); }},
  };
  for (int i = 1; i < argc; ++i) steps.at(argv[i])();
}
