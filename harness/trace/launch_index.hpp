#pragma once

#include <set>
#include <vector>

#include "trace/records.hpp"

namespace kernelgate::internal {

/// Finds the host call behind each record of one window.
class LaunchIndex {
 public:
  explicit LaunchIndex(std::vector<const HostCall*> calls);

  const CallSite& Claim(const DeviceRecord& record);
  /// Whether the record's id names one of the calls. If not, Claim can only infer its call site.
  bool HasCallOf(const DeviceRecord& record) const { return ById(record) != nullptr; }

  /// Whether the call made the host wait. For a copy, the claimed record decides.
  bool Waited(const HostCall& call) const;

  /// False once a claimed record could have come from either of two ranges.
  bool ranges_known() const { return ranges_known_; }

 private:
  // The calls that may be behind a record without a usable id.
  struct Suspects {
    const HostCall* first = nullptr;
    bool same_ranges = true;
  };

  const HostCall* ById(const DeviceRecord& record) const;

  std::vector<const HostCall*> calls_;  // Sorted by id.
  Suspects graphs_;
  Suspects batches_;
  std::set<const HostCall*> blocked_;
  bool ranges_known_ = true;
  CallSite unknown_;
};

}  // namespace kernelgate::internal
