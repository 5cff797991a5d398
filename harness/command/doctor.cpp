#include "command/doctor.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <ostream>

#include "base/units.hpp"
#include "command/run.hpp"
#include "formats/terminal.hpp"
#include "measure/warnings.hpp"
#include "result/metrics.hpp"
#include "session/meter.hpp"

namespace kernelgate::internal {
namespace {

using namespace std::chrono_literals;

class Doctor {
 public:
  Doctor(Gpu& gpu, const Settings& settings, std::ostream& out)
      : gpu_(gpu), settings_(settings), meter_(gpu, settings), out_(out) {}

  Verdict Run() {
    gpu_.Attach();
    const std::optional<Measurement> obstacle = meter_.Obstacle();
    const Installation found = gpu_.InspectInstallation();
    CheckDriver(found, obstacle);
    Say(found.cupti_path.empty() ? (obstacle ? kWarn : kFail) : kOk, "CUPTI",
        found.cupti_path.empty() ? found.cupti_problem : found.cupti_path);
    if (obstacle)
      return obstacle->outcome == Outcome::kSkipped ? Verdict::kSkipped : Verdict::kInvalid;

    CheckVersions(found);
    if (!found.cupti_path.empty()) Attempt("profiler", [&] { CheckProfiler(); });
    Attempt("device", [&] { CheckDevice(); });
    Attempt("test kernel", [&] { CheckKernel(); });
    if (!failed_) CheckCounters();
    return failed_ ? Verdict::kInvalid : Verdict::kPass;
  }

 private:
  enum Level : std::uint8_t { kOk, kWarn, kSkip, kFail };

  void Say(Level level, std::string_view topic, const std::string& text) {
    constexpr std::array kTags = {"ok", "warn", "skip", "FAIL"};
    failed_ = failed_ || level == kFail;
    PrintWrapped(fmt::format("{:<5}{:<13}{}", kTags.at(level), topic, text), out_);
    out_.flush();
  }

  void Attempt(std::string_view topic, const Body& check) {
    try {
      check();
    } catch (const Error& error) {
      Say(kFail, topic, error.what());
    }
  }

  static std::string Dotted(int version) {
    return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
  }

  void CheckDriver(const Installation& found, const std::optional<Measurement>& obstacle) {
    const Level absent = obstacle && obstacle->outcome == Outcome::kSkipped ? kSkip : kFail;
    if (found.driver_cuda == 0) {
      Say(absent, "driver", "None is loaded. Install NVIDIA's; in a container, pass --gpus all.");
    } else {
      Say(kOk, "driver",
          fmt::format("{}It supports CUDA {}.",
                      found.driver_release.empty() ? "" : found.driver_release + ". ",
                      Dotted(found.driver_cuda)));
    }
    Say(obstacle ? absent : kOk, "devices",
        obstacle ? obstacle->reason : fmt::to_string(fmt::join(found.devices, "; ")));
  }

  void CheckVersions(const Installation& found) {
    const std::string built =
        fmt::format("kernelgate was built with CUDA {}", Dotted(found.toolkit_cuda));
    if (found.driver_cuda / 1000 < found.toolkit_cuda / 1000) {
      Say(kFail, "versions",
          built + ", too new for this driver. Update the driver, or build with an older toolkit.");
    } else if (found.cupti_version != 0 && found.cupti_version < found.toolkit_cupti) {
      Say(kWarn, "versions",
          fmt::format("{} and CUPTI {}, but found CUPTI {}. Name the newer in KERNELGATE_CUPTI.",
                      built, found.toolkit_cupti, found.cupti_version));
    } else if (found.driver_cuda < found.toolkit_cuda) {
      Say(kWarn, "versions",
          built + ", newer than the driver. If tracing fails, update the driver.");
    } else {
      Say(kOk, "versions",
          fmt::format("{}; the driver and CUPTI {} fit it.", built, found.cupti_version));
    }
  }

  void CheckProfiler() {
    gpu_.tracer();
    if (const std::optional<std::string> other = InjectedTool()) throw Error(*other);
    Say(kOk, "profiler", "No other is attached.");
  }

  void CheckDevice() {
    const DeviceState state = gpu_.InspectDevice();
    const auto bytes = [](std::uint64_t count) {
      return Format({static_cast<double>(count), Unit::kBytes});
    };
    const bool has_room = state.free_bytes >= state.needed_bytes;
    Say(has_room ? kOk : kFail, "memory",
        fmt::format("{} is free, and measuring needs {}.{}", bytes(state.free_bytes),
                    bytes(state.needed_bytes),
                    has_room ? "" : " Free some, or use --gpu_cache=hot."));

    const Conditions& now = state.conditions;
    if (!now.unknown_because.empty()) {
      Say(kWarn, "processes", ExplainUnknownConditions(now));
    } else {
      const Level shared = settings_.idle == IdleProcesses::kAllow ? kWarn : kFail;
      Say(now.other_processes.empty() ? kOk : shared, "processes",
          now.other_processes.empty() ? "No other holds the GPU." : ExplainOtherProcesses(now));
      Say(now.throttling.empty() ? kOk : kWarn, "throttling",
          now.throttling.empty()
              ? "None just now."
              : fmt::format("The GPU is throttled ({}). Let it cool, and check its power and fans.",
                            fmt::join(now.throttling, ", ")));
    }
    Say(state.mig ? kWarn : kOk, "MIG",
        state.mig ? "On: other instances share the power limit. Keep a baseline for each profile."
                  : "Off.");
    Say(state.mps ? kWarn : kOk, "MPS",
        state.mps
            ? "On: other clients can slow kernels unseen. Stop the MPS daemon to measure times."
            : "Off.");
  }

  void CheckKernel() {
    const Measurement measurement =
        meter_.Take([&] { gpu_.device().ReadSmClock(); }, {}, "the test kernel");
    const Seconds time(Metric::Parse("gpu_time").Read(measurement).value);
    const bool is_true = time >= Device::kClockKernel && time <= Device::kClockKernel + 5us;
    Say(is_true ? kOk : kFail, "test kernel",
        fmt::format(
            "One that waits {} reads {}.{}", Format(Seconds(Device::kClockKernel)), Format(time),
            is_true ? ""
                    : " Times cannot be trusted here. Try a GPU that is not shared or virtual."));
  }

  void CheckCounters() {
    const Measurement measurement =
        meter_.Take([&] { gpu_.device().LaunchEmpty(); },
                    Options().Counters({kInstructions}).values(), "the test kernel");
    try {
      Metric::Parse(kInstructions).Read(measurement);
      Say(kOk, "counters", "Hardware counters can be read.");
    } catch (const Error& error) {
      Say(kWarn, "counters", fmt::format("{} Times and counts need none.", error.what()));
    }
  }

  Gpu& gpu_;
  const Settings& settings_;
  Meter meter_;
  std::ostream& out_;
  bool failed_ = false;
};

}  // namespace

Verdict RunDoctor(Gpu& gpu, const Settings& settings, std::ostream& out) {
  const Verdict verdict = Doctor(gpu, settings, out).Run();
  out << (verdict == Verdict::kPass ? "This machine can measure.\n"
                                    : "This machine cannot measure.\n");
  return verdict;
}

}  // namespace kernelgate::internal
