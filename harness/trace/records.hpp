#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "kernelgate/activity.hpp"

namespace kernelgate::internal {

using Nanoseconds = std::chrono::nanoseconds;

/// What one multiprocessor holds at once. All zero where a stored row does not tell.
struct SmLimits {
  int threads = 0;
  int blocks = 0;
  int registers = 0;
  int shared_bytes = 0;
  int reserved_shared_bytes = 0;  ///< That the driver takes for each block.
};

struct GpuInfo {
  std::string name;
  std::string compute_capability;
  double peak_bytes_per_second = 0;  ///< 0 where the driver does not say.
  std::string uuid;
  bool under_mps = false;
  int multiprocessors = 1;
  double peak_hertz = 0;  ///< Of the SM clock.
  int l2_bytes = 0;
  SmLimits sm = {};
};

/// The software that took the measurements; empty where it was not loaded.
struct Versions {
  std::string driver;
  std::string cupti;
};

/// The ids of the processes that hold a GPU, this one included.
struct GpuProcesses {
  std::multiset<unsigned> processes;
  std::multiset<unsigned> mps_clients = {};
  std::string unknown_because = {};
};

/// What a kernel needs for each thread or, of shared memory, for each block.
struct Resources {
  static constexpr std::uint32_t kUnknown = UINT32_MAX;

  std::uint32_t registers = 0;
  std::uint32_t local_bytes = 0;
  std::uint32_t shared_bytes = 0;
};

/// One kernel, copy or memset that ran on a device.
struct DeviceRecord {
  Nanoseconds start{};
  Nanoseconds end{};
  std::string_view name;  ///< Of a kernel: demangled and interned.
  std::uint64_t bytes = 0;
  std::uint32_t count = 1;  ///< One record can stand for a batch of copies.
  std::uint32_t correlation = 0;
  std::uint32_t context = 0;
  std::uint32_t stream = 0;
  Dim3 grid;
  Dim3 block;
  Resources resources;
  std::uint16_t device = 0;
  ActivityKind kind = ActivityKind::kKernel;
  Direction direction = Direction::kNone;
  MemoryKind source = MemoryKind::kNone;
  MemoryKind destination = MemoryKind::kNone;
  bool in_graph = false;
  bool on_default_stream = false;
  bool launches_work = false;  ///< A kernel whose code can launch kernels or graphs by itself.
  bool ran_as_kernel =
      false;  ///< A copy or memset of which CUPTI tells neither size nor direction.

  bool finished() const { return start != Nanoseconds() && end >= start; }

  bool pageable() const {
    return source == MemoryKind::kPageable || destination == MemoryKind::kPageable;
  }
};

/// The names of the open NVTX ranges, the innermost last. Null where none is open.
using Ranges = std::shared_ptr<const std::vector<std::string>>;

/// One time that the program was in an NVTX range that `kernelgate run --ranges` asks for.
struct RangeEntry {
  std::uint64_t id = 0;  ///< In the order of their beginnings.
  std::string name;
  Nanoseconds begin{};  ///< On the clock of the records.
  Nanoseconds end{};
  bool was_left_open = false;  ///< So it ended with its process.
};

/// The ids of the entries that a call belongs to. Null where there is none.
using EntryIds = std::shared_ptr<const std::vector<std::uint64_t>>;

/// Return addresses, the innermost first.
using CallStack = std::vector<std::uintptr_t>;

/// Where on the host something came from. Each part may be unknown.
struct CallSite {
  std::string_view function;  ///< Of CUDA's API.
  Ranges ranges;
  std::shared_ptr<const CallStack> stack;
  EntryIds entries = nullptr;
  /// It is preferred to the stack: what it told in another process, or what an interpreter told.
  std::shared_ptr<const std::string> caller = nullptr;
};

enum class CallKind : std::uint8_t {
  kLaunch,
  kGraphLaunch,
  kMemset,
  kBlockingCopy,
  kAsyncCopy,
  kBatchedCopy,
  kWait,
  kAllocation,
  kHiddenWait,  ///< Blocks as a side effect, such as copying from host to host.
  kModuleLoad,  ///< Or an unload. It blocks too.
  kHostWork,    ///< Makes a stream wait for the host, or for another process.
  kNewThread,   ///< Stands beside the first call of a thread.
  kPrefetch,    ///< Moves managed memory, which leaves no record.
  kPoolFree,    ///< Returns memory to a pool, which the next wait may hand back to the system.
};

/// Whether such a call leaves a record on the device.
inline bool StartsWork(CallKind kind) { return kind < CallKind::kWait; }

/// A stretch of time on the clock of the records.
struct Period {
  Nanoseconds start{};
  Nanoseconds end{};
};

/// A successful call of CUDA's API that the harness did not make.
struct HostCall {
  CallKind kind = CallKind::kLaunch;
  std::uint32_t correlation = 0;
  std::uint64_t bytes = 0;  ///< Of an allocation.
  CallSite site;
  Period waited = {};  ///< Of a blocking copy, or a call that does nothing but wait.
};

/// What the tracer gathered. A deque grows without the peak that doubling a vector would cause.
struct Records {
  std::deque<DeviceRecord> activities;
  /// Launches and memsets are among them only where they have a call site to tell.
  std::deque<HostCall> calls;
  std::uint64_t dropped = 0;
  std::uint64_t unreadable_buffers = 0;
};

/// A time that the program measured between two events of its own.
struct EventSpan {
  // The correlation ids of the calls that recorded them.
  std::uint32_t start = 0;
  std::uint32_t stop = 0;
  std::chrono::duration<double> elapsed{};
};

/// How closely the host's calls are followed.
enum class CallbackLevel : std::uint8_t {
  /// For the first calls under Explain. CUPTI cannot place its samples in a kernel that was loaded
  /// within a callback.
  kNone,
  kCalls,
  kStacks,  ///< With the call stack of each, which costs the host some microseconds.
};

enum class TraceMode : std::uint8_t {
  kOff,
  kConcurrent,  ///< Leaves the schedule alone, but adds code to kernels, which slows some.
  kCallsOnly,   ///< Notices calls that fail, and records nothing.
};

/// A point on the host, as a place in the sequence of CUDA calls and on two clocks.
struct Mark {
  std::uint32_t correlation = 0;
  Nanoseconds time{};    ///< On the clock of the records, which can step.
  Nanoseconds steady{};  ///< On a clock that is neither set nor slewed.
  Nanoseconds blur{};    ///< How far apart the two may have been read.
};

enum class Purpose : std::uint8_t {
  kSample,      ///< A measured call of the body.
  kUnmeasured,  ///< Reset, or a call that only warms up.
  kFlush,       ///< Our cache flush.
  kProbe,       ///< Our last kernel of a batch. Its record proves that records still arrive.
};

/// A stretch of host time that starts and ends with every device idle.
struct Window {
  Purpose purpose = Purpose::kSample;
  Mark begin;
  Mark end;
  Nanoseconds returned{};  ///< When the work had been queued, on the clock of the records.
};

/// Consecutive windows and all the records that they caused.
struct Batch {
  std::vector<Window> windows;
  Records records;
};

}  // namespace kernelgate::internal
