#include "gpu/event_timers.hpp"

#include <utility>

#include "gpu/api_calls.hpp"

namespace kernelgate::internal {

// By name, as each call has several ids and the loaded CUPTI may know more than our headers.
EventTimers::EventTimers(const Cupti& cupti, const CUpti_SubscriberHandle& subscriber)
    : cupti_(cupti), subscriber_(subscriber) {
  for (CUpti_CallbackId id = 1; id < kBeyondAnyCallback; ++id) {
    const char* name = nullptr;
    if (cupti_.cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) != CUPTI_SUCCESS ||
        name == nullptr)
      continue;
    const std::string_view plain = PlainName(name);
    if (plain == "cuEventRecord" || plain == "cuEventRecordWithFlags") roles_[id] = Role::kRecords;
    if (plain == "cuEventElapsedTime") roles_[id] = Role::kReads;
  }
}

void EventTimers::Follow(bool on) {
  for (const auto& [id, role] : roles_) {
    cupti_.Check(
        cupti_.cuptiEnableCallback(on ? 1 : 0, subscriber_, CUPTI_CB_DOMAIN_DRIVER_API, id),
        "follow the program's events");
  }
  const std::lock_guard lock(mutex_);
  recorded_by_.clear();
  spans_.clear();
}

std::vector<EventSpan> EventTimers::Take() {
  const std::lock_guard lock(mutex_);
  return std::exchange(spans_, {});
}

void EventTimers::OnExit(CUpti_CallbackId id, const CUpti_CallbackData& call) {
  struct Reading {
    const float* milliseconds;
    CUevent start;
    CUevent stop;
  };
  const auto role = roles_.find(id);
  if (role == roles_.end()) return;
  const std::lock_guard lock(mutex_);
  if (role->second == Role::kRecords) {
    recorded_by_[*static_cast<const CUevent*>(call.functionParams)] = call.correlationId;
    return;
  }
  const auto& read = *static_cast<const Reading*>(call.functionParams);
  if (recorded_by_.count(read.start) == 0 || recorded_by_.count(read.stop) == 0) return;
  spans_.push_back({recorded_by_[read.start], recorded_by_[read.stop],
                    std::chrono::duration<double, std::milli>(*read.milliseconds)});
}

}  // namespace kernelgate::internal
