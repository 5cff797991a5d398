#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "trace/busy_time.hpp"
#include "trace/call_log.hpp"
#include "trace/memory_use.hpp"
#include "trace/sample.hpp"

namespace kernelgate::internal {

/// What a process did in the NVTX ranges of one name.
struct RangeSamples {
  std::vector<Sample> samples;  ///< One for each entry, but the first of several.
  std::size_t fullest = 0;      ///< The one with the most waits and allocations, or else work.
  CallLog log;                  ///< Of that.
  bool was_left_open = false;   ///< In any entry.
  std::size_t entries = 0;
  Seconds first_gpu_time{};  ///< Of the first entry.
  MemoryUse memory;
};

using SamplesByRange = std::map<std::string, RangeSamples>;

/// Makes a sample of each entry into a range, from records that come in any number of parts.
class RangeSampler {
 public:
  /// Calls that start work may come again with later records.
  void Add(const Launched& launched);
  /// This call will not come again, so a later record of its work cannot be placed.
  void Forget(const HostCall& launch);
  void AddEnded(std::vector<RangeEntry> ended);

  /// Once all have ended. Throws Error where there were too many, or their work is not known.
  SamplesByRange Finish();

 private:
  struct Entry {
    Sample sample;
    Period busy = {Nanoseconds::max(), {}};
    BusyTime recent;         // The work of different parts may overlap.
    Nanoseconds gpu_time{};  // Without the recent work.
    CallLog log;
    std::optional<RangeEntry> ended;
  };

  bool MayBeForgotten(const DeviceRecord& record) const;
  void Condense(const std::map<std::uint64_t, Launched>& still_busy);

  std::map<std::uint64_t, Entry> entries_;  // By id.
  std::set<std::uint64_t> with_new_logs_;
  std::map<std::string, std::uint64_t> first_;    // The id of each name's first entry.
  std::map<std::string, std::uint64_t> fullest_;  // And of its fullest later one so far.
  std::size_t size_ = 0;                          // Entries, and lines of their work.
  bool is_known_ = true;
  // The correlation ids between which launches in an entry were forgotten.
  std::uint32_t first_forgotten_ = UINT32_MAX;
  std::uint32_t last_forgotten_ = 0;
  bool forgot_graph_ = false;
  bool came_too_late_ = false;
};

}  // namespace kernelgate::internal
