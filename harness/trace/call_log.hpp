#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "kernelgate/activity.hpp"
#include "trace/records.hpp"

namespace kernelgate::internal {

/// A record, and the call that launched it where that is known.
struct Step {
  DeviceRecord record;
  CallSite site;
};

/// One call of a body, item by item.
struct CallLog {
  static constexpr std::size_t kMostItems = 100'000;  ///< Of each kind.

  std::vector<Step> steps;  ///< In the order in which they started.
  std::vector<HostCall> waits;
  std::vector<HostCall> allocations;
  std::size_t items = 0;  ///< Of all three kinds, those that did not fit included.

  bool complete() const { return items == steps.size() + waits.size() + allocations.size(); }

  void Append(const CallLog& later);
};

/// Adds an item if it fits.
template <typename Item>
void AddItem(Item item, std::vector<Item>& kind, CallLog& log) {
  ++log.items;
  if (kind.size() < CallLog::kMostItems) kind.push_back(std::move(item));
}

Activity ToActivity(const Step& step);

}  // namespace kernelgate::internal
