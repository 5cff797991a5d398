#include "gpu/cupti.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <vector>

#include "gpu/cupti_places.hpp"
#include "kernelgate/error.hpp"

namespace kernelgate::internal {
namespace {

std::string_view NextStep(CUptiResult result) {
  switch (result) {
    case CUPTI_ERROR_NOT_INITIALIZED:
      return "The driver is probably older than CUPTI. Update it, or name an older CUPTI in "
             "KERNELGATE_CUPTI.";
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
      return "Ask the machine's administrator to allow profiling.";
    case CUPTI_ERROR_OUT_OF_MEMORY:
      return "Free some GPU and host memory.";
    default:
      return "This GPU or its set-up may not allow tracing. Try another, or run the bodies "
             "unmeasured with --gpu_trace=off.";
  }
}

[[noreturn]] void ThrowClash(std::string_view tool) {
  throw Error(fmt::format(
      "Another tool holds CUPTI ({}), and a process can have only one. Run without it to measure, "
      "or pass --gpu_trace=off to a benchmark or test to run each body once under it.",
      tool.empty() ? "Nsight, compute-sanitizer or a framework's profiler" : tool));
}

SharedLibrary FindLibrary() {
  const char* const chosen = std::getenv("KERNELGATE_CUPTI");
  std::vector<std::string> places;
  if (chosen != nullptr && *chosen != '\0') {
    places = {chosen};
  } else {
    // Two copies in one process would both hook the driver.
    SharedLibrary present(KERNELGATE_CUPTI_SONAME, SharedLibrary::Load::kNever);
    if (present.loaded()) return present;
    places = CuptiPlaces();
  }
  std::vector<std::string> problems;
  for (const std::string& place : places) {
    SharedLibrary library(place);
    if (library.loaded()) return library;
    const bool is_absent = library.problem().find(place + ": cannot open") == 0;
    problems.push_back(is_absent ? place : library.problem());
  }
  throw Error(fmt::format(
      "CUPTI could not be loaded. Install the CUDA toolkit's CUPTI, or set KERNELGATE_CUPTI to the "
      "path of " KERNELGATE_CUPTI_SONAME ". Tried: {}.",
      fmt::join(problems, "; ")));
}

bool DriverAnswers() {
  const SharedLibrary driver("libcuda.so.1");
  int version = 0;
  return driver.loaded() && driver.Require<decltype(cuDriverGetVersion)>("cuDriverGetVersion")(
                                &version) == CUDA_SUCCESS;
}

// Without a driver, each function of CUPTI 13.2 recurses until the stack is full. Not even its
// version can be asked for, so a child process tries. There is no CUDA state for a fork to spoil.
bool CrashesWhenCalled(const Cupti& cupti) {
  const pid_t child = fork();
  if (child == 0) {
    const rlimit no_core = {0, 0};
    const rlimit short_stack = {1U << 20U, 1U << 20U};
    setrlimit(RLIMIT_CORE, &no_core);
    setrlimit(RLIMIT_STACK, &short_stack);
    std::uint32_t version = 0;
    cupti.cuptiGetVersion(&version);
    _exit(0);
  }
  int status = 0;
  return child > 0 && waitpid(child, &status, 0) == child && status != 0;
}

}  // namespace

Cupti Cupti::Load() {
  Cupti cupti{FindLibrary()};
  if (!DriverAnswers() && CrashesWhenCalled(cupti)) {
    throw Error(
        fmt::format("{} cannot be used without NVIDIA's driver. Run where there is one, or name "
                    "another CUPTI in KERNELGATE_CUPTI.",
                    cupti.library.Path()));
  }
  return cupti;
}

std::uint32_t Cupti::Version() const {
  std::uint32_t version = 0;
  Check(cuptiGetVersion(&version), "report its version");
  return version;
}

std::string Cupti::Describe(CUptiResult result) const {
  const char* name = nullptr;
  cuptiGetResultString(result, &name);
  return name != nullptr ? name : fmt::format("error {}", static_cast<int>(result));
}

void Cupti::Check(CUptiResult result, std::string_view purpose) const {
  if (result == CUPTI_SUCCESS) return;
  if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) ThrowClash("");
  throw Error(
      fmt::format("CUPTI could not {}: {}. {}", purpose, Describe(result), NextStep(result)));
}

CUpti_SubscriberHandle Cupti::Subscribe(CUpti_CallbackFunc callback, void* user_data) const {
  CUpti_SubscriberHandle subscriber = nullptr;
#ifdef CUpti_SubscriberParams_STRUCT_SIZE
  // Only this form says who came first, and tells later tools that it was us.
  if (auto* const subscribe = library.Find<decltype(cuptiSubscribe_v2)>("cuptiSubscribe_v2")) {
    std::array<char, 256> holder{};
    CUpti_SubscriberParams params{};
    params.structSize = CUpti_SubscriberParams_STRUCT_SIZE;
    params.subscriberName = "kernelgate";
    params.oldSubscriberName = holder.data();
    params.oldSubscriberSize = holder.size() - 1;
    const CUptiResult result = subscribe(&subscriber, callback, user_data, &params);
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) ThrowClash(holder.data());
    Check(result, "start");
    return subscriber;
  }
#endif
  Check(cuptiSubscribe(&subscriber, callback, user_data), "start");
  return subscriber;
}

}  // namespace kernelgate::internal
