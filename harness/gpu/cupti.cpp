#include "gpu/cupti.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <vector>

#include "base/host.hpp"
#include "gpu/cupti_places.hpp"
#include "gpu/driver.hpp"
#include "kernelgate/error.hpp"

namespace kernelgate::internal {
namespace {

[[noreturn]] void ThrowClash(std::string_view tool) {
  throw Error(fmt::format(
      "Another tool holds CUPTI ({}), and a process can have only one. Run without it to measure, "
      "or pass --gpu_trace=off to a benchmark or test to run each body once under it.{}",
      tool.empty() ? "Nsight, compute-sanitizer or a framework's profiler" : tool,
      SharedLibrary("libtorch_cpu.so", SharedLibrary::Load::kNever).loaded()
          ? " torch.profiler keeps CUPTI after a profile has ended, unless the process runs with "
            "TEARDOWN_CUPTI=1."
          : ""));
}

// 0 where there is none.
int DriverVersion() {
  const SharedLibrary driver("libcuda.so.1");
  int version = 0;
  if (driver.loaded()) driver.Require<decltype(cuDriverGetVersion)>("cuDriverGetVersion")(&version);
  return version;
}

const char* NextStep(CUptiResult result, const Cupti& cupti) {
  std::uint32_t version = 0;
  cupti.cuptiGetVersion(&version);
  const int driver = DriverVersion();
  if (driver > 0 && driver < (version >= 130000 ? 13000 : 12000))
    return "The driver is older than CUPTI. Update it, or name an older CUPTI in KERNELGATE_CUPTI.";
  if (result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES)
    return "Ask the machine's administrator to allow profiling.";
  if (result == CUPTI_ERROR_OUT_OF_MEMORY) return "Free some GPU and host memory.";
  return "It gives no cause. Run kernelgate doctor, or run the bodies unmeasured with "
         "--gpu_trace=off.";
}

bool IsLoaded(const std::string& name) {
  return SharedLibrary(name, SharedLibrary::Load::kNever).loaded();
}

std::string CuptiName(int major) { return fmt::format("libcupti.so.{}", major); }

// The major versions of CUDA whose CUPTI will do, the best fit first.
std::array<int, 2> Majors() {
  constexpr int kBuilt = CUDA_VERSION / 1000;
  constexpr int kOther = kBuilt == 12 ? 13 : 12;
  const int driver = DriverVersion() / 1000;
  const auto has_runtime = [](int major) {
    return IsLoaded(fmt::format("libcudart.so.{}", major));
  };
  if ((driver > 0 && driver < kBuilt) || (has_runtime(kOther) && !has_runtime(kBuilt)))
    return {kOther, kBuilt};
  return {kBuilt, kOther};
}

SharedLibrary FindLibrary() {
  const char* const chosen = std::getenv("KERNELGATE_CUPTI");
  const std::array<int, 2> majors = Majors();
  std::vector<std::string> places;
  if (chosen != nullptr && *chosen != '\0') {
    places = {chosen};
  } else {
    // Two copies in one process would both hook the driver.
    for (const int major : majors) {
      if (IsLoaded(CuptiName(major))) return SharedLibrary(CuptiName(major));
    }
    places = CuptiPlaces(CuptiName(majors[0]));
    for (const std::string& place : CuptiPlaces(CuptiName(majors[1]))) {
      if (access(place.c_str(), F_OK) == 0) places.push_back(place);
    }
  }
  std::vector<std::string> problems;
  for (const std::string& place : places) {
    SharedLibrary library(place);
    if (library.loaded()) return library;
    const bool is_absent = library.problem().find(place + ": cannot open") == 0;
    problems.push_back(is_absent ? place : library.problem());
  }
  throw Error(fmt::format(
      "CUPTI could not be loaded. Install the CUDA toolkit's CUPTI or pip's nvidia-cuda-cupti{}, "
      "or set KERNELGATE_CUPTI to the path of {}. Tried: {}.",
      majors[0] == 12 ? "-cu12" : "", CuptiName(majors[0]), fmt::join(problems, "; ")));
}

std::uint64_t CUPTIAPI RealTime() {
  return static_cast<std::uint64_t>(
      std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count());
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
  if (DriverVersion() == 0 && CrashesWhenCalled(cupti)) {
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
  throw Error(fmt::format("CUPTI could not {}: {}. {}", purpose, Describe(result),
                          LackOfGpuMemory().value_or(NextStep(result, *this))));
}

bool IsCuptisOwnClock(std::chrono::nanoseconds now) {
  const auto is_near = [&](std::chrono::nanoseconds other) {
    return std::chrono::abs(now - other) < std::chrono::seconds(1);
  };
  return is_near(std::chrono::nanoseconds(RealTime())) || is_near(RawClock());
}

// Only where it is needed, since a clock of one's own spoils some records from 12.6 to 13.0.
void Cupti::UseRealTimeClock() const {
  std::uint64_t now = 0;
  cuptiGetTimestamp(&now);
  if (IsCuptisOwnClock(std::chrono::nanoseconds(now))) return;
  using Register = CUptiResult(std::uint64_t(*)());
  Check(library.Require<Register>("cuptiActivityRegisterTimestampCallback")(RealTime),
        "take our clock");
}

CUpti_SubscriberHandle Cupti::Subscribe(CUpti_CallbackFunc callback, void* user_data) const {
  CUpti_SubscriberHandle subscriber = nullptr;
#ifdef CUpti_SubscriberParams_STRUCT_SIZE
  // Only this form says who came first, and tells later tools that it was us.
  if (auto* const subscribe = library.Find<decltype(cuptiSubscribe_v2)>("cuptiSubscribe_v2")) {
    std::array<char, 256> holder{};
    CUpti_SubscriberParams params{};
    // An older library refuses the size that newer headers give.
    params.structSize = offsetof(CUpti_SubscriberParams, oldSubscriberSize) + sizeof(std::size_t);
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
