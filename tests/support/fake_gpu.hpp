#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "measure/gpu.hpp"

namespace kernelgate::internal {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)

/// How a fake kernel runs.
struct How {
  double bias = 0;  ///< The share by which concurrent tracing slows it.
  std::uint32_t stream = 1;
  bool in_graph = false;
  Resources resources = {};
  std::uint32_t context = 0;
  std::uint16_t device = 0;
  std::uint32_t blocks = 0;  ///< By default 1; with a bias, enough to cause it.
  bool launches_work = false;
  bool is_conditional = false;  ///< In a graph's conditional node, whose records carry no id.
};

/// A GPU and its clock, simulated exactly. Bodies call the first group of functions.
class FakeGpu final : public Gpu, public Device, public Tracer, public CounterReader {
 public:
  static constexpr Nanoseconds kLaunchCost = 4us;
  static constexpr Nanoseconds kWaitCost = 5us;
  static constexpr Nanoseconds kEventOverhead = 2300ns;
  static constexpr const char* kCompute = "sm__throughput.avg.pct_of_peak_sustained_elapsed";
  static constexpr const char* kMemory =
      "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed";
  static constexpr const char* kConflicts = "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum";
  static constexpr const char* kSharedTurns = "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum";

  void Launch(const char* name, Nanoseconds length, How how = {});
  void Copy(Direction direction, std::uint64_t bytes, Nanoseconds length,
            MemoryKind host = MemoryKind::kPinned, CallKind call = CallKind::kAsyncCopy);
  void Memset(std::uint64_t bytes, Nanoseconds length);
  void Wait();
  /// A blocking copy to the host.
  void ReadBack();
  /// Only the call. The next two also move memory.
  void Allocate(std::uint64_t bytes);
  std::uint64_t Malloc(std::uint64_t bytes);
  void Free(std::uint64_t address);
  /// Keeps the device busy, and leaves no record.
  void Hide(Nanoseconds length);
  /// A call that does nothing more in the simulation.
  void Call(CallKind kind, std::string_view function, std::uint64_t bytes = 0);
  /// Queues a record as it is.
  void Queue(DeviceRecord activity, Nanoseconds length);
  struct Event {
    std::uint32_t correlation;
    Nanoseconds time;
  };
  Event RecordEvent() { return {++correlation_, std::max(now_, idle_at_)}; }
  Event RecordEvent(std::uint32_t stream) {
    return {++correlation_, std::max(now_, stream_idle_at_[stream])};
  }
  /// Waits for the second.
  Seconds Between(Event start, Event stop);
  /// Push and pop an NVTX range.
  void Enter(const std::string& name);
  void Leave();
  void Sleep(Nanoseconds length) { now_ += length; }

  Nanoseconds elapsed() const { return now_ - kEpoch; }

  /// Whether calls get their caller, as real ones do.
  bool names_callers = false;
  /// The NVTX ranges that are open. Stream 0 is the default stream.
  std::vector<std::string> ranges;

  // What can go wrong.
  std::optional<std::string> absent;
  std::optional<std::string> tracer_problem;
  std::optional<std::string> failed_call;
  bool faulted = false;
  std::uint64_t dropped = 0;
  std::vector<std::string> throttling;
  Nanoseconds turn_delay{};
  Nanoseconds pause{};
  double sm_clock = 2e9;
  double slew = 0;  ///< By what share the clock of the records runs fast.
  Nanoseconds traced_launch_cost{};
  Nanoseconds reported_launch_cost = kLaunchCost;
  int untimed_period = 0;  ///< In every Nth call with timed launches, the events come too late.
  Nanoseconds event_step = 1ns;  ///< The events around a launch read a multiple of this,
  Nanoseconds event_phase{};     ///< plus this.
  Nanoseconds wake_up{};         ///< Of the host, after each wait.
  bool pinned = false;           ///< For bodies to set and read; unpinning clears it.
  bool records_taken = false;
  bool has_second_context = false;
  Installation installation = {13000, 13000, 130001, 130001, "580.1", "/cupti.so", ""};
  /// Each one's UUID is its place here.
  std::vector<GpuInfo> devices = {{"Fake H100", "9.0", 1e12, "0", false, 132}};
  std::uint64_t free_bytes = 1 << 30;
  std::optional<std::string> no_counters;

  /// Sets who holds a device.
  void SetProcesses(int device, const GpuProcesses& holders);
  /// Gives the first device the clock, L2 and limits of an H100, which are otherwise unknown.
  void SetPeaks();
  /// Lets a kernel spend its time on bank conflicts.
  void PlantConflicts(const std::string& kernel);
  /// This process and another.
  void Share(int device, unsigned other);

  /// What the hardware reads. Instructions are the nanoseconds of the kernels, plus this.
  Values metrics = {{"smsp__inst_executed.sum", 0},
                    {"dram__bytes.sum", 4096},
                    {"dram__bytes.sum.per_second", 0},
                    {"gpu__time_duration.sum", 0},
                    {kCompute, 80},
                    {kMemory, 20},
                    {kConflicts, 0},
                    {kSharedTurns, 0},
                    {"sm__cycles_elapsed.sum", 1e6},
                    {"lts__t_sectors_lookup_hit.sum", 30},
                    {"lts__t_sectors_lookup_miss.sum", 10},
                    {"sm__warps_active.avg.pct_of_peak_sustained_active", 50},
                    {"sm__warps_active.avg.pct_of_peak_sustained_elapsed", 50},
                    {"smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.pct", 100},
                    {"smsp__sass_average_data_bytes_per_sector_mem_global_op_st.pct", 12.5}};
  /// What single kernels read in the place of those, by name.
  std::map<std::string, Values> kernel_metrics;
  KernelProfiles profiles;

  // What the harness did.
  bool attached = false;
  int flushes = 0;
  int empty_grids = 0;
  int timed_calls = 0;  ///< By events of either kind.
  int passes = 0;
  std::optional<int> selected;
  TraceMode mode = TraceMode::kOff;
  CallbackLevel level = CallbackLevel::kCalls;
  std::size_t most_records = 0;

  void Attach() override {}
  void Detach() override { attached = false; }
  void AwaitStartedWork() override {}
  std::optional<std::string> WhyAbsent() override { return absent; }
  void SelectDevice(int ordinal) override { selected = ordinal; }
  Device& device() override { return *this; }
  std::uint64_t FreeBytes() override { return free_bytes; }
  Tracer& tracer() override;
  CounterReader& counters() override { return *this; }
  Versions versions() override { return {"13.0", "130001"}; }

  std::vector<GpuInfo> Devices() override { return devices; }
  GpuProcesses ListProcesses(const std::string& uuid) override;
  Installation InspectInstallation() override { return installation; }
  DeviceState InspectDevice() override { return {free_bytes, 1 << 20, devices[0]}; }

  std::vector<std::string> Chips() override { return {"FH100"}; }
  const Chip& Describe(const std::string& chip) override;
  std::string CurrentChip() override { return "FH100"; }
  Values Read(const std::vector<std::string>& wanted, const Body& prepare,
              const Body& call) override;
  std::vector<Values> ReadEachKernel(const std::vector<std::string>& wanted,
                                     std::size_t most_kernels, const Body& prepare,
                                     const Body& call) override;

  void IntroduceKernels(const Body& call) override { call(); }
  KernelProfiles ProfileKernels(Seconds /*call_time*/, const Body& /*prepare*/,
                                const Body& /*call*/) override {
    return profiles;
  }

  GpuInfo Prepare(CacheMode cache) override;
  void Synchronize() override;
  void UnpinCache() override { pinned = false; }
  void FlushCache() override;
  void LaunchEmpty() override { Launch("kernelgate_empty", 800ns); }
  void LaunchEmptyGrid(double blocks_on_each) override {
    ++empty_grids;
    Launch("kernelgate_empty", 800ns + Nanoseconds(static_cast<int>(80 * blocks_on_each)));
  }
  Seconds LaunchCost() override { return reported_launch_cost; }
  double ReadSmClock() override;
  Seconds LongestPause() override { return pause; }
  Seconds TimeWholeCall(const Body& body, Seconds hold) override;
  bool TimesWholeCallsOnHost() override { return has_second_context; }
  void StartTimingLaunches(const std::set<std::string_view>& kernels) override;
  void StopTimingLaunches() override { lists_launches_ = false; }
  TimedKernels TimedLaunches() override;
  std::vector<std::string> Throttling() override { return throttling; }

  void SetMode(TraceMode wanted, CallbackLevel how_closely) override {
    mode = wanted;
    level = how_closely;
  }
  Mark Now() override;
  Mark ReadClocks() override;
  Records Drain() override;
  void Discard() override { Drain(); }
  Records Collect() override { return Drain(); }
  void FollowEvents(bool /*on*/) override { spans_.clear(); }
  std::vector<EventSpan> TakeEventSpans() override { return std::exchange(spans_, {}); }
  std::vector<RangeEntry> TakeRangeEntries(bool at_end) override;
  bool StillReceives() override { return !records_taken; }
  std::optional<std::string> Fault() override { return std::nullopt; }
  std::optional<std::string> TakeFailedCall() override;

 private:
  // CUPTI's clock counts from 1970, so a double cannot hold its readings.
  static constexpr Nanoseconds kEpoch{1'798'268'832'571'327'055};

  std::vector<Work> LaunchesOf(const Body& call);

  Nanoseconds now_ = kEpoch;
  Nanoseconds held_until_{};
  Nanoseconds idle_at_{};
  std::map<std::uint32_t, Nanoseconds> stream_idle_at_;
  std::uint32_t correlation_ = 0;
  std::mutex mutex_;  // Records and processes are also read from other threads.
  std::map<std::string, GpuProcesses> holders_;
  Records records_;
  std::vector<Work> launched_;  // Since it was last cleared.
  std::set<std::string_view> timed_kernels_;
  std::vector<EventSpan> spans_;
  std::vector<std::uint64_t> open_entries_;
  std::map<std::uint64_t, Period> entry_times_;
  bool lists_launches_ = false;
  Nanoseconds executed_{};
  Chip chip_;
};

}  // namespace kernelgate::internal
