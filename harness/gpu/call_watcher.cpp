#include "gpu/call_watcher.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "gpu/memory_sources.hpp"
#include "gpu/open_ranges.hpp"
#include "gpu/stacks.hpp"

namespace kernelgate::internal {
namespace {

thread_local int own_depth = 0;

}  // namespace

OwnCalls::OwnCalls() { ++own_depth; }
OwnCalls::~OwnCalls() { --own_depth; }
bool OwnCalls::active() { return own_depth > 0; }

CallWatcher::CallWatcher(const Driver& driver, const Cupti& cupti,
                         const CUpti_SubscriberHandle& subscriber, FailedCalls& failed_calls)
    : driver_(driver),
      cupti_(cupti),
      subscriber_(subscriber),
      failed_calls_(failed_calls),
      of_driver_(List(CUPTI_CB_DOMAIN_DRIVER_API)),
      of_runtime_(List(CUPTI_CB_DOMAIN_RUNTIME_API)) {}

// By name, as each call has several ids and the loaded CUPTI may know more than our headers.
CallWatcher::Functions CallWatcher::List(CUpti_CallbackDomain domain) const {
  Functions functions(kBeyondAnyCallback);
  for (CUpti_CallbackId id = 1; id < kBeyondAnyCallback; ++id) {
    const char* name = nullptr;
    if (cupti_.cuptiGetCallbackName(domain, id, &name) == CUPTI_SUCCESS && name != nullptr) {
      // What <<<>>> calls has a name that users never write.
      const std::string_view plain = PlainName(name);
      const std::optional<CallKind> kind = Classify(name);
      functions[id] = {kind, plain.substr(std::min(plain.find("cu"), plain.size())),
                       Has(plain, "Synchronize") || kind == CallKind::kBlockingCopy,
                       LaunchReaderOf(name),
                       domain == CUPTI_CB_DOMAIN_DRIVER_API && MemoryCalls::Follows(name)};
    }
  }
  return functions;
}

void CallWatcher::Enable(CUpti_CallbackDomain domain, const Functions& functions, bool of_memory,
                         bool on) const {
  for (CUpti_CallbackId id = 0; id < functions.size(); ++id) {
    const Function& function = functions[id];
    if (function.is_of_memory != of_memory || (!of_memory && !function.kind)) continue;
    cupti_.Check(cupti_.cuptiEnableCallback(on ? 1 : 0, subscriber_, domain, id),
                 "watch CUDA's calls");
  }
}

// The runtime refuses some launches before the driver sees them, so both are watched.
void CallWatcher::Watch(std::optional<CallbackLevel> level, bool follows_memory) {
  if (level.has_value() != level_.has_value()) {
    Enable(CUPTI_CB_DOMAIN_DRIVER_API, of_driver_, false, level.has_value());
    Enable(CUPTI_CB_DOMAIN_RUNTIME_API, of_runtime_, false, level.has_value());
  }
  follows_memory = follows_memory || level;
  if (std::exchange(follows_memory_, follows_memory) != follows_memory)
    Enable(CUPTI_CB_DOMAIN_DRIVER_API, of_driver_, true, follows_memory);
  level_ = level;
  explaining_ = level == CallbackLevel::kStacks;
  for (std::atomic<int>& taken : stacks_taken_) taken = 0;
}

void CallWatcher::OnEnter(CUpti_CallbackDomain domain, CUpti_CallbackId id,
                          const CUpti_CallbackData& call) {
  if (domain != CUPTI_CB_DOMAIN_DRIVER_API || own_depth > 0) return;
  if (keeps_calls_ && of_driver_[id].is_timed) cupti_.cuptiGetTimestamp(call.correlationData);
  if (of_driver_[id].is_of_memory && ProcessLedger().is_watching())
    memory_.OnEnter(call.functionName, call.functionParams);
}

void CallWatcher::OnExit(CUpti_CallbackDomain domain, CUpti_CallbackId id,
                         const CUpti_CallbackData& call) {
  const bool of_driver = domain == CUPTI_CB_DOMAIN_DRIVER_API;
  const Function& function = (of_driver ? of_driver_ : of_runtime_)[id];
  if (own_depth > 0 || call.functionReturnValue == nullptr) return;
  if (!function.kind && !function.is_of_memory) return;
  const int code = *static_cast<const int*>(call.functionReturnValue);
  if (function.is_of_memory && code == 0 && ProcessLedger().is_watching())
    memory_.OnSuccess(call.functionName, call.functionParams);
  if (!function.kind) return;
  if (code != 0) {
    failed_calls_.NoteFault(code);
    if (StartsWork(*function.kind)) failed_calls_.Add(domain, call, code);
  } else if (keeps_calls_ && of_driver) {
    LearnDefaultStream();
    Note(function, call);
  } else if (keeps_calls_ && (explaining_ || WatchesRanges())) {
    Rename(function, call.correlationId);
  }
}

// Here, as the context may be gone by the time that its records arrive. The call itself names the
// primary context even where a green one is current, so the driver is asked.
void CallWatcher::LearnDefaultStream() {
  thread_local std::optional<std::uint32_t> last_context;
  CUcontext current = nullptr;
  std::uint32_t context = 0;
  driver_.cuCtxGetCurrent(&current);
  if (current == nullptr || cupti_.cuptiGetContextId(current, &context) != CUPTI_SUCCESS ||
      std::exchange(last_context, context) == context)
    return;
  std::uint32_t stream = 0;
  const bool is_known = cupti_.cuptiGetStreamIdEx(current, nullptr, 0, &stream) == CUPTI_SUCCESS;
  const std::lock_guard lock(mutex_);
  default_streams_[context] = is_known ? std::optional(stream) : std::nullopt;
}

void CallWatcher::Note(const Function& function, const CUpti_CallbackData& call) {
  constexpr int kMostStacks = 1000;  // Of each kind. A stack takes some microseconds.
  const CallKind kind = function.kind.value();
  thread_local bool is_new_thread = true;
  auto [ranges, entries] = EnclosingRanges();
  // Most launches end here, and the program waits meanwhile.
  if (kind == CallKind::kLaunch && !ranges && !explaining_ && !is_new_thread && !WatchesRanges())
    return;
  HostCall noted{
      kind, call.correlationId, 0, {function.name, std::move(ranges), nullptr, std::move(entries)}};
  if ((explaining_ || noted.site.entries) &&
      stacks_taken_.at(static_cast<std::size_t>(kind))++ < kMostStacks) {
    NoteCaller(noted.site);
  }
  if (function.is_timed) {
    std::uint64_t now = 0;
    cupti_.cuptiGetTimestamp(&now);
    noted.waited = {Nanoseconds(*call.correlationData), Nanoseconds(now)};
  }
  const auto keep_also_as = [&](CallKind other) {
    Keep({other, call.correlationId, 0, noted.site});
  };
  if (std::exchange(is_new_thread, false)) keep_also_as(CallKind::kNewThread);
  if (kind == CallKind::kGraphLaunch &&
      HasHostWork(*static_cast<const CUgraphExec*>(call.functionParams)))
    keep_also_as(CallKind::kHostWork);
  if (kind != CallKind::kLaunch && StartsWork(kind) &&
      WaitsToWorkOnHost(driver_, call.functionName, call.functionParams)) {
    keep_also_as(CallKind::kHiddenWait);
    if (kind != CallKind::kMemset) return;  // A record of the copy must not count as a second wait.
  }
  const bool record_says_all = kind == CallKind::kLaunch || kind == CallKind::kMemset;
  const CallSite& site = noted.site;
  if (record_says_all && !site.ranges && !site.stack && !site.caller && !site.entries) return;
  const bool may_wait = kind == CallKind::kWait || kind == CallKind::kHiddenWait;
  if (may_wait && SkipsItsWait(function.name, call.functionParams)) return;
  if (kind == CallKind::kAllocation)
    noted.bytes = AllocatedBytes(function.name, call.functionParams);
  Keep(std::move(noted));
}

void CallWatcher::NoteGraph(CUgraphExec graph, bool has_host_work) {
  const std::lock_guard lock(mutex_);
  graphs_with_host_work_.erase(graph);  // The handle may have been another graph's.
  if (has_host_work) graphs_with_host_work_.insert(graph);
}

bool CallWatcher::HasHostWork(CUgraphExec graph) {
  const std::lock_guard lock(mutex_);
  return graphs_with_host_work_.count(graph) > 0;
}

void CallWatcher::Keep(HostCall call) {
  const std::lock_guard lock(mutex_);
  calls_.push_back(std::move(call));
}

// A runtime call returns just after the driver call that it made, and is what the user wrote.
void CallWatcher::Rename(const Function& function, std::uint32_t correlation) {
  constexpr std::size_t kMostInBetween = 64;  // From other threads.
  const std::lock_guard lock(mutex_);
  for (std::size_t back = 1; back <= std::min(calls_.size(), kMostInBetween); ++back) {
    HostCall& call = calls_[calls_.size() - back];
    if (call.correlation == correlation) call.site.function = function.name;
  }
}

void CallWatcher::Complete(Records& records) {
  const std::lock_guard lock(mutex_);
  records.calls = std::exchange(calls_, {});
  for (std::atomic<int>& taken : stacks_taken_) taken = 0;
  for (DeviceRecord& record : records.activities) {
    const auto found = default_streams_.find(record.context);
    // Only a current context's default stream can be reached. Where CUPTI would not name that
    // stream, the work counts, so that no limit passes on a guess.
    record.on_default_stream =
        found != default_streams_.end() && found->second.value_or(record.stream) == record.stream;
  }
}

}  // namespace kernelgate::internal
