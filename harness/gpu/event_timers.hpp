#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "gpu/cupti.hpp"
#include "trace/records.hpp"

namespace kernelgate::internal {

/// Follows the events with which a program times its own work.
class EventTimers {
 public:
  EventTimers(const Cupti& cupti, const CUpti_SubscriberHandle& subscriber);

  /// Forgets the events and spans so far.
  void Follow(bool on);
  std::vector<EventSpan> Take();

  /// For a call of the driver's that succeeded, on any thread.
  void OnExit(CUpti_CallbackId id, const CUpti_CallbackData& call);

 private:
  enum class Role : std::uint8_t { kRecords, kReads };

  const Cupti& cupti_;
  const CUpti_SubscriberHandle& subscriber_;
  std::map<CUpti_CallbackId, Role> roles_;
  std::mutex mutex_;
  std::map<CUevent, std::uint32_t> recorded_by_;  // The correlation id of that call.
  std::vector<EventSpan> spans_;
};

}  // namespace kernelgate::internal
