#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "kernelgate/options.hpp"
#include "trace/call_log.hpp"
#include "trace/records.hpp"

namespace kernelgate::internal {

/// What a line of the breakdown stands for: a kernel, one direction of copies, or memsets.
struct WorkKey {
  ActivityKind kind = ActivityKind::kKernel;
  Direction direction = Direction::kNone;
  bool pageable = false;
  std::string_view name;

  auto Tie() const { return std::tie(kind, direction, pageable, name); }
  bool operator<(const WorkKey& other) const { return Tie() < other.Tie(); }
};

WorkKey KeyOf(const DeviceRecord& record);

/// The kernel's full name, or a label such as "[memcpy H2D]".
std::string Label(const WorkKey& key);

/// All activities of one key in one call.
struct Work {
  WorkKey key;
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
  std::uint64_t on_default_stream = 0;
  // Files do not keep these two.
  std::uint64_t in_graph = 0;
  double blocks = 0;  ///< Of all its launches.
  Seconds time{};
  Seconds shortest{};
  Seconds longest{};
  Resources resources;  ///< The largest.
  Dim3 grid;            ///< Of the launch with the most threads, as is the block.
  Dim3 block;

  void Add(const Work& more);
};

Work WorkOf(const DeviceRecord& record);
/// Adds to the line of the same key, among lines that are sorted by key.
void AddTo(std::vector<Work>& sorted, const Work& more);

/// The work that was launched inside one NVTX range.
struct RangeWork {
  Seconds busy{};
  std::map<std::string_view, Seconds> kernels;
};

/// What a call did that bears on how far its metrics can be trusted.
enum class Trait : std::uint8_t {
  kDeviceLaunch,      ///< A kernel can launch work, which leaves no record.
  kCopiesAsKernels,   ///< See DeviceRecord::ran_as_kernel.
  kMemsetsAsKernels,  ///< Likewise.
  kUnsteadyClock,     ///< The clock of the records was set or slewed.
  kTurnsOnGpu,        ///< Several processes of one program worked on a GPU at once.
  kHostWork,          ///< See CallKind, as for the next two.
  kPrefetch,
  kPoolFree,
};

/// Where a call's time went, as far as the records do not tell. See trace/idle_time.hpp.
struct IdleTime {
  Seconds queueing{};   ///< From its beginning until the body returned.
  Seconds accounted{};  ///< Until the body had returned and its last record had ended.
  Seconds tail{};       ///< From then until the device was reported idle.
  Seconds stalled{};  ///< Before that, long gaps in which only the device can have held things up.
};

/// The work before and after a gap. None stands for the call's beginning or end.
using GapPlace = std::pair<std::optional<WorkKey>, std::optional<WorkKey>>;

// The most that tracing holds up the host. A call pays for its record, our callbacks and CUPTI's
// lasting cost. A thread is set up at its first call, in 100 to 190 us; on a loaded host, over 300.
inline constexpr Nanoseconds kMostDelayOfCall = std::chrono::microseconds(3);
inline constexpr Nanoseconds kMostDelayOfThread = std::chrono::milliseconds(1);

/// One call of the body.
struct Sample {
  Seconds gpu_time{};
  Seconds span_time{};
  Seconds host_time{};
  Seconds overlappable{};  ///< How much of gpu_time might overlap, but for those delays.
  IdleTime idle;
  std::map<GapPlace, Seconds> gaps;
  std::set<Trait> traits;
  std::string_view launcher;        ///< A kernel that has Trait::kDeviceLaunch.
  std::vector<Work> work;           ///< Sorted by key.
  std::uint64_t kernel_order = 0;   ///< A hash of their names, in the order of their starts.
  std::set<std::uint16_t> devices;  ///< On which the work ran.
  std::uint64_t waits = 0;
  std::uint64_t module_loads = 0;  ///< Those of the waits that load or unload code.
  std::uint64_t allocations = 0;
  std::uint64_t allocated_bytes = 0;
  std::uint64_t new_threads = 0;        ///< That use CUDA for the first time.
  std::uint64_t conditional_nodes = 0;  ///< Its work within conditional nodes of a graph.
  std::map<std::string, RangeWork> ranges;
  bool ranges_known = true;    ///< False where some work could belong to either of two ranges.
  bool is_one_graph = false;   ///< One launch of a graph is all of its work.
  bool is_concurrent = false;  ///< Separate launches overlap, or use several streams.
  bool has_several_streams = false;
  bool in_other_context = false;  ///< Than that of our own kernels.

  /// Its kernels, copies and memsets.
  std::uint64_t activities() const;

  bool HasGraphWork() const;
  /// Whether running its work one piece at a time would change nothing.
  bool IsSequential() const;
  /// By how much the times of its work add up to more than gpu_time.
  Seconds overlapped() const;

  /// Adds a call that began after this one ended.
  void Append(const Sample& later);

  /// Whether both did the same things, however long they took.
  bool CountsEqual(const Sample& other) const;
};

/// Whether any has a kernel, copy or memset.
bool DidWork(const std::vector<Sample>& samples);
bool AllCountsEqual(const std::vector<Sample>& samples);
bool AnyHas(const std::vector<Sample>& samples, Trait trait);

/// What belongs to one window.
struct Launched {
  std::vector<const DeviceRecord*> activities;
  std::vector<const HostCall*> calls;
};

/// Sums up one call, and lists it where `log` is given. Our own kernels run in `home_context`.
Sample MakeSample(Launched launched, Seconds host_time, std::optional<std::uint32_t> home_context,
                  CallLog* log);

}  // namespace kernelgate::internal
