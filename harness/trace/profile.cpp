#include "trace/profile.hpp"

#include <algorithm>
#include <utility>

#include "trace/attribution.hpp"

namespace kernelgate::internal {

void ProfileBuilder::Add(Records records) {
  constexpr std::size_t kMostLaunches = 200'000;
  losses_.dropped += records.dropped;
  losses_.unreadable_buffers += records.unreadable_buffers;
  std::deque<HostCall> others;
  for (HostCall& call : records.calls) {
    (StartsWork(call.kind) ? launches_ : others).push_back(std::move(call));
  }
  Count(std::exchange(waiting_, std::move(records.activities)), others);
  while (launches_.size() > kMostLaunches + waiting_.size()) {
    ranges_.Forget(launches_.front());
    launches_.pop_front();
  }
}

void ProfileBuilder::Count(std::deque<DeviceRecord> activities,
                           const std::deque<HostCall>& new_calls) {
  Launched launched;
  for (DeviceRecord& activity : activities) {
    if (!activity.finished()) {
      if (losses_.activities.empty()) losses_.activities.push_back(activity);
      if (activity.kind == ActivityKind::kKernel) {
        unfinished_[activity.name] = std::max(unfinished_[activity.name], activity.correlation);
      }
      activity.start = activity.end = {};
    }
    busy_.Add(activity.start, activity.end);
    launched.activities.push_back(&activity);
  }
  for (const HostCall& call : new_calls) launched.calls.push_back(&call);
  if (!activities.empty()) {
    for (const HostCall& call : launches_) launched.calls.push_back(&call);
  }
  ranges_.Add(launched);
  CallLog log;
  const std::size_t room = CallLog::kMostItems - timeline_.size();
  total_.Append(MakeSample(std::move(launched), {}, std::nullopt, room > 0 ? &log : nullptr));
  log.steps.resize(std::min(log.steps.size(), room));
  for (Span& span : SpansOf(log.steps)) timeline_.push_back(std::move(span));
}

void ProfileBuilder::Fill(Profile& profile, std::size_t most_spans) {
  constexpr std::size_t kMostPeriods = 2000;
  profile.timeline.assign(
      timeline_.begin(),
      timeline_.begin() + static_cast<std::ptrdiff_t>(std::min(most_spans, timeline_.size())));
  profile.total = total_;
  profile.total.gpu_time = busy_.Total();
  profile.first_start = busy_.FirstStart();
  profile.last_end = busy_.LastEnd();
  if (profile.complete) profile.busy = busy_.Outline(kMostPeriods);
}

std::vector<std::string_view> ProfileBuilder::Unfinished() const {
  std::vector<std::string_view> names;
  names.reserve(unfinished_.size());
  for (const auto& kernel : unfinished_) names.push_back(kernel.first);
  std::sort(names.begin(), names.end(), [&](std::string_view a, std::string_view b) {
    return unfinished_.at(a) > unfinished_.at(b);
  });
  return names;
}

void ProfileBuilder::RequireComplete() const { internal::RequireComplete(losses_); }

}  // namespace kernelgate::internal
