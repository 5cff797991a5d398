#include "command/doctor.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <array>
#include <ostream>

#include "base/text.hpp"
#include "base/units.hpp"
#include "code/cuda_tools.hpp"
#include "command/launcher.hpp"
#include "formats/terminal.hpp"
#include "measure/findings.hpp"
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
    const std::optional<Failure> obstacle = meter_.Obstacle();
    const Installation found = gpu_.InspectInstallation();
    CheckDriver(found, obstacle);
    Say(found.cupti_path.empty() ? (obstacle ? kWarn : kFail) : kOk, "CUPTI",
        found.cupti_path.empty() ? found.cupti_problem : found.cupti_path);
    CheckCodeTools();
    if (obstacle) return obstacle->verdict();

    CheckVersions(found);
    for (const Message& problem :
         FindSetUpProblems({"", std::to_string(found.cupti_version)}, Origin::kProgram))
      Say(problem.severity == Message::Severity::kInvalid ? kFail : kWarn, "set-up", problem.text);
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

  void CheckCodeTools() {
    try {
      Say(kOk, "code tools", FindCudaTool("cuobjdump") + ", " + FindCudaTool("nvdisasm"));
    } catch (const Error& error) {
      Say(kWarn, "code tools", fmt::format("{} Only machine code needs it.", error.what()));
    }
  }

  static std::string Dotted(int version) {
    return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
  }

  void CheckDriver(const Installation& found, const std::optional<Failure>& obstacle) {
    const Level absent = obstacle && obstacle->verdict() == Verdict::kSkipped ? kSkip : kFail;
    if (found.driver_cuda == 0) {
      Say(absent, "driver", "None is loaded. Install NVIDIA's; in a container, pass --gpus all.");
    } else {
      Say(kOk, "driver",
          fmt::format("{}It supports CUDA {}.",
                      found.driver_release.empty() ? "" : found.driver_release + ". ",
                      Dotted(found.driver_cuda)));
    }
    std::vector<std::string> devices;
    for (const GpuInfo& gpu : gpu_.Devices())
      devices.push_back(fmt::format("{}: {}, compute capability {}", devices.size(), gpu.name,
                                    gpu.compute_capability));
    Say(obstacle ? absent : kOk, "devices",
        obstacle ? obstacle->message : fmt::to_string(fmt::join(devices, "; ")));
  }

  void CheckVersions(const Installation& found) {
    const std::string built =
        fmt::format("kernelgate was built with CUDA {}", Dotted(found.toolkit_cuda));
    const int cupti_major = found.cupti_version >= 130000 ? 13 : 12;
    if (found.cupti_version != 0 && found.driver_cuda / 1000 < cupti_major) {
      Say(kFail, "versions",
          fmt::format("CUPTI {} is too new for this driver. Update the driver, or install the "
                      "CUPTI of CUDA 12.",
                      found.cupti_version));
    } else if (cupti_major != found.toolkit_cuda / 1000 && found.cupti_version != 0) {
      Say(kOk, "versions",
          fmt::format("{}, and uses CUPTI {} of CUDA {}.", built, found.cupti_version,
                      cupti_major));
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

    Conditions now;
    AddNeighbours(gpu_.ListProcesses(state.gpu.uuid), state.gpu, {static_cast<unsigned>(getpid())},
                  now);
    if (const auto others = FindOtherProcesses(now, IdleProcesses::kRefuse, Origin::kProgram)) {
      const bool allowed = settings_.idle == IdleProcesses::kAllow && !now.shared_through_mps;
      Say(allowed ? kWarn : kFail, "processes", others->text);
    } else if (!now.unknown_because.empty()) {
      Say(kWarn, "processes",
          internal::Say(MessageKind::kProcessesUnknown, Origin::kProgram, {now.unknown_because})
              .text);
    } else {
      Say(kOk, "processes", "No other holds the GPU.");
    }
    const std::vector<std::string> throttling = gpu_.device().Throttling();
    Say(throttling.empty() ? kOk : kWarn, "throttling",
        throttling.empty()
            ? "None seen just now."
            : fmt::format("The GPU is throttled ({}). Let it cool, and check its power and fans.",
                          fmt::join(throttling, ", ")));
    const bool mig = Has(state.gpu.name, " MIG ");
    Say(mig ? kWarn : kOk, "MIG",
        mig ? "On: other instances share the power limit. Keep a baseline for each profile."
            : "Off.");
    Say(state.gpu.under_mps ? kWarn : kOk, "MPS",
        state.gpu.under_mps ? "On: times are invalid whenever it has another client." : "Off.");
  }

  void CheckKernel() {
    const Measurement measurement =
        meter_.Take([&] { gpu_.device().ReadSmClock(); }, {}, "the test kernel");
    const Seconds time(Metric("gpu_time").ValueIn(*Observe(measurement.seen, {})));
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
      Metric(kInstructions).ValueIn(*Observe(measurement.seen, {}));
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
