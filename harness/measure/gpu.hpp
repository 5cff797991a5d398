#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "kernelgate/detail/failure.hpp"
#include "result/hardware_counters.hpp"
#include "result/report.hpp"
#include "trace/records.hpp"

namespace kernelgate::internal {

using Body = std::function<void()>;

/// An error that leaves CUDA unusable for the rest of the process. Its message is the error's name.
class GpuFault : public Error {
 public:
  using Error::Error;
};

/// Hardware counters cannot be read, though everything else can.
class NoCounters : public Error {
 public:
  using Error::Error;
};

/// What else affected the GPUs of a measurement.
struct Conditions {
  std::set<unsigned> other_processes;
  bool shared_through_mps = false;  ///< With clients whose kernels run beside ours, unseen.
  std::vector<std::string> throttling;
  Seconds pause{};              ///< For how long the GPU was seen to run another process.
  std::string unknown_because;  ///< Why the processes could not be looked up.
};

/// What is installed. Versions of CUDA are numbers such as 13000; each is 0 where it is missing.
struct Installation {
  int driver_cuda = 0;
  int toolkit_cuda = 0;
  unsigned cupti_version = 0;
  unsigned toolkit_cupti = 0;
  std::string driver_release;
  std::string cupti_path;
  std::string cupti_problem;
};

struct DeviceState {
  std::uint64_t free_bytes = 0;
  std::uint64_t needed_bytes = 0;
  GpuInfo gpu;
};

/// What events read around the launches of one kernel.
struct TimedKernel {
  double launches = 0;
  double blocks = 0;
  Seconds time{};    ///< Of all launches, with the events' overhead.
  Seconds margin{};  ///< Of error, where only a sample of the launches was timed.

  void Add(const TimedKernel& more) {
    *this = {launches + more.launches, blocks + more.blocks, time + more.time,
             margin + more.margin};
  }
  TimedKernel DividedBy(std::int64_t calls) const {
    const auto parts = static_cast<double>(calls);
    return {launches / parts, blocks / parts, time / parts, margin / parts};
  }
};
using TimedKernels = std::map<std::string_view, TimedKernel>;

/// Tells what ran on any device. Its marks are also the sampling loop's clock.
class Tracer {
 public:
  virtual ~Tracer() = default;
  virtual void SetMode(TraceMode mode, CallbackLevel level = CallbackLevel::kCalls) = 0;
  virtual Mark Now() = 0;
  /// A mark without its place among the calls. It makes no call of CUDA.
  virtual Mark ReadClocks() = 0;
  /// Hands over every record so far.
  virtual Records Drain() = 0;
  /// Forgets the records so far.
  virtual void Discard() = 0;
  /// Hands over the records that are ready, while work goes on.
  virtual Records Collect() = 0;
  /// Whether the times that the program reads from its events are noted. Forgets those so far.
  virtual void FollowEvents(bool on) = 0;
  virtual std::vector<EventSpan> TakeEventSpans() = 0;
  /// The entries that have ended since the last time of asking. `at_end` ends those that are open.
  virtual std::vector<RangeEntry> TakeRangeEntries(bool at_end) = 0;
  /// False where another client of CUPTI has taken the records over. Needs no context.
  virtual bool StillReceives() = 0;
  /// The fault that one of the program's own calls has reported, if any.
  virtual std::optional<std::string> Fault() = 0;
  /// Describes the first launch, copy or memset that CUDA refused, or that cannot be traced, since
  /// the last time of asking.
  virtual std::optional<std::string> TakeFailedCall() = 0;
};

/// The current device. Only the two launches and the two functions for the cache return before
/// their work is done.
class Device {
 public:
  static constexpr Nanoseconds kClockKernel = std::chrono::microseconds(20);

  virtual ~Device() = default;
  /// Loads and allocates what the calls below need, and describes the device.
  virtual GpuInfo Prepare(CacheMode cache) = 0;
  /// Waits for all work of the process on any device. Throws GpuFault.
  virtual void Synchronize() = 0;
  /// Makes lines that kernels pinned in L2 ordinary ones again. It changes no policy, and needs an
  /// earlier Prepare for a cold cache.
  virtual void UnpinCache() = 0;
  virtual void FlushCache() = 0;
  virtual void LaunchEmpty() = 0;
  /// The empty kernel with this many blocks of one warp for each multiprocessor.
  virtual void LaunchEmptyGrid(double blocks_on_each) = 0;
  /// How long the host takes to launch an empty kernel just now. The tracer is off.
  virtual Seconds LaunchCost() = 0;
  /// In hertz, from one kernel that waits for kClockKernel.
  virtual double ReadSmClock() = 0;
  /// For how long a kernel of some milliseconds is at most taken off the GPU.
  virtual Seconds LongestPause() = 0;
  /// An upper bound on the body's span that needs no tracer. The device is kept busy for `hold`
  /// first, so that the host can queue the work; a body that synchronises only waits that long.
  virtual Seconds TimeWholeCall(const Body& body, Seconds hold) = 0;
  /// Whether TimeWholeCall just now uses the host's clock, which adds more than events do.
  virtual bool TimesWholeCallsOnHost() = 0;
  /// From now on, times each launch of these kernels between two events. The tracer is in
  /// TraceMode::kCallsOnly.
  virtual void StartTimingLaunches(const std::set<std::string_view>& kernels) = 0;
  /// Throws nothing.
  virtual void StopTimingLaunches() = 0;
  /// Since the start. The device is idle.
  virtual TimedKernels TimedLaunches() = 0;
  virtual std::uint64_t FreeBytes() = 0;
  /// What slows its clock just now.
  virtual std::vector<std::string> Throttling() = 0;
};

/// Hardware counters, by CUPTI's names for them. Every function throws NoCounters.
class CounterReader {
 public:
  virtual ~CounterReader() = default;
  // These two need no GPU.
  virtual std::vector<std::string> Chips() = 0;
  virtual const Chip& Describe(const std::string& chip) = 0;

  virtual std::string CurrentChip() = 0;
  /// Runs `prepare` and then `call` in each pass, and counts only the second. Both end idle.
  virtual Values Read(const std::vector<std::string>& metrics, const Body& prepare,
                      const Body& call) = 0;
  /// The same for each kernel of the call, without the idle time around it. Kernels run one at a
  /// time.
  virtual std::vector<Values> ReadEachKernel(const std::vector<std::string>& metrics,
                                             std::size_t most_kernels, const Body& prepare,
                                             const Body& call) = 0;
  /// Makes one call, so that ProfileKernels can later tell where its kernels spend their time.
  virtual void IntroduceKernels(const Body& call) = 0;
  /// What each kernel's instructions and source lines do. `call_time` is on the GPU, with
  /// `prepare`.
  virtual KernelProfiles ProfileKernels(Seconds call_time, const Body& prepare,
                                        const Body& call) = 0;
};

/// The seam between the harness and CUDA.
class Gpu {
 public:
  virtual ~Gpu() = default;
  /// Starts to listen before the program uses CUDA. Any problem is left for tracer() to report.
  virtual void Attach() = 0;
  /// Leaves CUPTI to other tools, until the tracer is next asked for. Throws nothing.
  virtual void Detach() = 0;
  /// Waits for the process's work without starting CUDA. Throws nothing.
  virtual void AwaitStartedWork() = 0;
  /// Why this machine has no GPU, if so. Throws Error where it has one that does not work.
  virtual std::optional<std::string> WhyAbsent() = 0;
  virtual void SelectDevice(int ordinal) = 0;
  virtual Device& device() = 0;
  /// Throws Error where tracing is impossible.
  virtual Tracer& tracer() = 0;
  /// Throws NoCounters.
  virtual CounterReader& counters() = 0;
  virtual Versions versions() = 0;

  // These two need no context, may be called on any thread, and throw nothing.
  /// By ordinal; empty until CUDA has started.
  virtual std::vector<GpuInfo> Devices() = 0;
  virtual GpuProcesses ListProcesses(const std::string& uuid) = 0;

  // For the doctor. The second is about the current device, and throws Error.
  virtual Installation InspectInstallation() = 0;
  virtual DeviceState InspectDevice() = 0;
};

}  // namespace kernelgate::internal
