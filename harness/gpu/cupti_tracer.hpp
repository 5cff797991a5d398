#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "gpu/call_watcher.hpp"
#include "gpu/contexts.hpp"
#include "gpu/cupti.hpp"
#include "gpu/driver.hpp"
#include "gpu/event_timers.hpp"
#include "gpu/failed_calls.hpp"
#include "gpu/launch_timer.hpp"
#include "gpu/record_buffers.hpp"
#include "gpu/untraced_graphs.hpp"
#include "measure/gpu.hpp"

namespace kernelgate::internal {

/// The process's one CUPTI session.
class CuptiTracer final : public Tracer {
 public:
  /// The tracer must never be destroyed, and the arguments must live as long. Throws Error.
  CuptiTracer(const Driver& driver, Contexts& contexts, LaunchTimer& launch_timer);

  /// Takes CUPTI, unless that is done. Throws Error.
  void Subscribe();
  /// Leaves CUPTI to another tool. It is never finalised, as that is not safe.
  void Unsubscribe() noexcept;

  void SetMode(TraceMode mode, CallbackLevel level) override;
  Mark Now() override;
  Mark ReadClocks() override;
  Records Drain() override;
  void Discard() override;
  Records Collect() override;
  void FollowEvents(bool on) override { events_.Follow(on); }
  std::vector<EventSpan> TakeEventSpans() override { return events_.Take(); }
  std::vector<RangeEntry> TakeRangeEntries(bool at_end) override;
  bool StillReceives() override;
  std::optional<std::string> Fault() override { return failed_calls_.Fault(); }
  std::optional<std::string> TakeFailedCall() override;

  /// Gives the listener each module from which a kernel is launched, once. Null ends that.
  using ModuleListener = std::function<void(std::uint32_t checksum, std::string_view cubin)>;
  void WatchLaunchedModules(ModuleListener listener);

  std::string Version() const { return std::to_string(cupti_.Version()); }

 private:
  static void CUPTIAPI OnCallback(void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                  const void* data);
  void OnCall(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData& call);
  void OnLaunch(LaunchReader read, CUpti_CallbackId id, const CUpti_CallbackData& call);
  void StartLaunchTimer(const KernelLaunch& launch, const CUpti_CallbackData& call);
  void IdentifyLaunch(CUfunction kernel, const CUpti_CallbackData& call);
  void OnResource(CUpti_CallbackId id, const CUpti_ResourceData& resource);
  void OnLaunchedModule(const CUpti_ModuleResourceData& module);
  void SaveRecordsOfEndingContext();
  Records TakeRecords();
  void AwaitSubscription();
  void Listen();
  void Record(CUpti_ActivityKind kind, bool on) const;

  const Driver& driver_;
  Contexts& contexts_;
  LaunchTimer& launch_timer_;
  const Cupti cupti_;
  CUpti_SubscriberHandle subscriber_ = nullptr;
  LoadedCode loaded_code_;
  RecordBuffers buffers_{cupti_, loaded_code_};
  FailedCalls failed_calls_{driver_};
  CallWatcher watcher_{driver_, cupti_, subscriber_, failed_calls_};
  EventTimers events_{cupti_, subscriber_};
  std::optional<UntracedGraphs> untraced_graphs_;  // Only where CUPTI needs it.
  std::mutex listener_mutex_;
  ModuleListener module_listener_;
  std::set<std::uint32_t> launched_modules_;
  std::atomic<TraceMode> mode_ = TraceMode::kOff;
  std::atomic<CUptiResult> fatal_error_ = CUPTI_SUCCESS;
};

}  // namespace kernelgate::internal
