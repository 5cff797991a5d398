#include "trace/launch_index.hpp"

#include <algorithm>
#include <utility>

namespace kernelgate::internal {
namespace {

bool CouldCause(CallKind call, const DeviceRecord& record) {
  if (record.in_graph) return call == CallKind::kGraphLaunch;
  if (record.kind == ActivityKind::kKernel) return call == CallKind::kLaunch;
  if (record.kind == ActivityKind::kMemset) return call == CallKind::kMemset;
  return call == CallKind::kBatchedCopy ||
         (record.count == 1 && (call == CallKind::kBlockingCopy || call == CallKind::kAsyncCopy));
}

// A copy within the device never waits, and one to pageable memory always does. One from there is
// staged through a buffer of the driver's, and waits if it does not fit.
bool Blocks(CallKind call, const DeviceRecord& record) {
  constexpr std::uint64_t kStagingBytes = 2 << 20;
  if (record.kind != ActivityKind::kCopy || record.in_graph) return false;
  if (record.destination == MemoryKind::kPageable) return true;
  if (record.source == MemoryKind::kPageable && record.bytes > kStagingBytes) return true;
  return call == CallKind::kBlockingCopy && record.direction != Direction::kDeviceToDevice &&
         record.direction != Direction::kPeerToPeer;
}

bool SameRanges(const CallSite& one, const CallSite& other) {
  const auto same = [](const auto& a, const auto& b) { return a && b ? *a == *b : a == b; };
  return same(one.ranges, other.ranges) && same(one.entries, other.entries);
}

}  // namespace

LaunchIndex::LaunchIndex(std::vector<const HostCall*> calls) : calls_(std::move(calls)) {
  std::sort(calls_.begin(), calls_.end(),
            [](const HostCall* a, const HostCall* b) { return a->correlation < b->correlation; });
  for (const HostCall* call : calls_) {
    if (call->kind != CallKind::kGraphLaunch && call->kind != CallKind::kBatchedCopy) continue;
    Suspects& suspects = call->kind == CallKind::kGraphLaunch ? graphs_ : batches_;
    if (suspects.first == nullptr) suspects.first = call;
    if (!SameRanges(suspects.first->site, call->site)) suspects.same_ranges = false;
  }
}

const HostCall* LaunchIndex::ById(const DeviceRecord& record) const {
  auto at = std::partition_point(calls_.begin(), calls_.end(), [&](const HostCall* call) {
    return call->correlation < record.correlation;
  });
  for (; at != calls_.end() && (*at)->correlation == record.correlation; ++at) {
    if (CouldCause((*at)->kind, record)) return *at;
  }
  return nullptr;
}

const CallSite& LaunchIndex::Claim(const DeviceRecord& record) {
  const HostCall* call = ById(record);
  // Records from a conditional graph node carry no id, and those of a batched copy a stale one.
  if (call == nullptr && (record.in_graph || record.kind == ActivityKind::kCopy)) {
    const Suspects& suspects = record.in_graph ? graphs_ : batches_;
    if (suspects.same_ranges) call = suspects.first;
    ranges_known_ = ranges_known_ && suspects.same_ranges;
  }
  if (call == nullptr) return unknown_;
  if (Blocks(call->kind, record)) blocked_.insert(call);
  return call->site;
}

bool LaunchIndex::Waited(const HostCall& call) const {
  return call.kind == CallKind::kWait || call.kind == CallKind::kHiddenWait ||
         call.kind == CallKind::kModuleLoad || blocked_.count(&call) > 0;
}

}  // namespace kernelgate::internal
