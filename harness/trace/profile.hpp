#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "trace/busy_time.hpp"
#include "trace/range_samples.hpp"
#include "trace/timeline.hpp"

namespace kernelgate::internal {

/// What one process of an unmodified program has done on the GPU.
struct Profile {
  int pid = 0;
  bool complete = false;  ///< The process reached its normal end.
  Sample total;
  Nanoseconds first_start{};
  Nanoseconds last_end{};
  std::vector<Period> busy;  ///< When it used a GPU, roughly. Set once it is complete.
  Timeline timeline;         ///< Its beginning, on the clock of the records.
  std::vector<GpuInfo> gpus;
  std::map<std::string, GpuProcesses> holders;  ///< Of each GPU, by its UUID, at any time.
  Nanoseconds born{};                           ///< When it started CUDA, on the steady clock.
  Nanoseconds posted{};                         ///< When it last wrote this.
  std::string problem;                          ///< Why it cannot be trusted, if so.
  Versions versions;
  SamplesByRange ranges;  ///< Those that the command asked for. Set once it is complete.
  MemoryUse memory;       ///< Likewise.
};

/// Sums up records as they arrive, in memory that does not grow with their number.
class ProfileBuilder {
 public:
  /// Activities count from the next call on, as the host call behind one may still be returning.
  void Add(Records records);
  RangeSampler& ranges() { return ranges_; }
  void Note(Trait trait) { total_.traits.insert(trait); }

  /// Sets the profile's work and times, and up to so many spans of its timeline.
  void Fill(Profile& profile, std::size_t most_spans = kMostStoredSpans);

  /// The kernels without timestamps, the last launched first.
  std::vector<std::string_view> Unfinished() const;

  /// Throws Error where records were lost or are unfinished.
  void RequireComplete() const;

 private:
  void Count(std::deque<DeviceRecord> activities, const std::deque<HostCall>& new_calls);

  Sample total_;
  BusyTime busy_;
  RangeSampler ranges_;
  Timeline timeline_;
  std::deque<DeviceRecord> waiting_;
  std::deque<HostCall> launches_;  // The latest calls that may yet get a record.
  std::map<std::string_view, std::uint32_t> unfinished_;
  Records losses_;
};

}  // namespace kernelgate::internal
