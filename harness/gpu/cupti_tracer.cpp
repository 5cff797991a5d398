#include "gpu/cupti_tracer.hpp"

#include <cupti_driver_cbid.h>
#include <cupti_runtime_cbid.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <thread>
#include <utility>

#include "base/host.hpp"
#include "gpu/memory_sources.hpp"
#include "gpu/open_ranges.hpp"
#include "trace/kernel_names.hpp"

namespace kernelgate::internal {
namespace {

// Every CUDA call takes the next correlation id. We read it from a callback on a cheap one.
constexpr CUpti_CallbackId kMarkCall = CUPTI_DRIVER_TRACE_CBID_cuDriverGetVersion;
thread_local std::uint32_t marked_correlation = 0;

constexpr std::array<std::pair<CUpti_CallbackDomain, CUpti_CallbackId>, 3> kContextEnders = {{
    {CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaDeviceReset_v3020},
    {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxReset_v2},
    {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuCtxDestroy_v2},
}};

constexpr std::array kInstantiations = {
    CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiate,
    CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiate_v2,
    CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags,
    CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithParams,
    CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithParams_ptsz,
};

// CUPTI's buffer callbacks carry no pointer of ours.
RecordBuffers* session_buffers = nullptr;

void CUPTIAPI LendBuffer(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records) {
  *buffer = session_buffers->Lend();
  *size = *buffer != nullptr ? RecordBuffers::kSize : 0;
  *most_records = 0;
}

void CUPTIAPI ReturnBuffer(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer,
                           std::size_t /*size*/, std::size_t used) {
  session_buffers->Return(buffer, used);
}

bool Succeeded(const CUpti_CallbackData& call) {
  const auto* const code = static_cast<const int*>(call.functionReturnValue);
  return code != nullptr && *code == 0;
}

bool IsInstantiation(CUpti_CallbackId id) {
  return std::count(kInstantiations.begin(), kInstantiations.end(), id) > 0;
}

// For a handle that the driver does not know, CUPTI's symbol is a wild pointer.
const char* SymbolOf(const KernelFacts& facts, const CUpti_CallbackData& call) {
  return facts.symbol != nullptr || facts.local_bytes == Resources::kUnknown ? facts.symbol
                                                                             : call.symbolName;
}

}  // namespace

CuptiTracer::CuptiTracer(const Driver& driver, Contexts& contexts, LaunchTimer& launch_timer)
    : driver_(driver), contexts_(contexts), launch_timer_(launch_timer), cupti_(Cupti::Load()) {
  if (MissesConditionalNodes(cupti_.Version())) {
    untraced_graphs_.emplace([this](CUgraph graph) { return HasConditionalNode(driver_, graph); });
  }
}

void CuptiTracer::Subscribe() {
  if (subscriber_ != nullptr) return;
  AwaitSubscription();
  try {
    Listen();
    cupti_.UseRealTimeClock();
  } catch (const Error&) {
    Unsubscribe();
    throw;
  }
  loaded_code_.ForgetHandles();
  if (!contexts_.Live().empty()) loaded_code_.NoteUnseenModules();
}

// PyTorch's profiler lets go on a thread of its own, and only once a further CUDA call has ended.
void CuptiTracer::AwaitSubscription() {
  const char* const lets_go = std::getenv("TEARDOWN_CUPTI");
  for (int tries = lets_go != nullptr && lets_go == std::string_view("1") ? 200 : 1; tries > 0;) {
    try {
      subscriber_ = cupti_.Subscribe(OnCallback, this);
      return;
    } catch (const Error&) {
      if (--tries == 0) throw;
    }
    int devices = 0;
    driver_.cuDeviceGetCount(&devices);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

void CuptiTracer::Unsubscribe() noexcept {
  if (subscriber_ == nullptr) return;
  try {
    SetMode(TraceMode::kOff, CallbackLevel::kCalls);
    watcher_.Watch(std::nullopt);
    Discard();  // A buffer that is still lent would be returned to the next tool.
  } catch (const std::exception&) {
    // The measurement that has just ended has reported it.
  }
  contexts_.SetLatestStream(nullptr);
  cupti_.cuptiUnsubscribe(std::exchange(subscriber_, nullptr));
}

void CuptiTracer::Listen() {
  const auto listen = [&](CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    cupti_.Check(cupti_.cuptiEnableCallback(1, subscriber_, domain, id), "enable a callback");
  };
  listen(CUPTI_CB_DOMAIN_DRIVER_API, kMarkCall);
  for (const auto& [domain, id] : kContextEnders) listen(domain, id);
  listen(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED);
  listen(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING);
  listen(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING);
  listen(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_CREATED);
  listen(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
#if CUPTI_API_VERSION >= 20
  if (cupti_.Version() >= 20) listen(CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR);
#endif
  // These stay on, as graphs are built outside measurements.
  for (const CUpti_CallbackId id : kInstantiations) listen(CUPTI_CB_DOMAIN_DRIVER_API, id);
  session_buffers = &buffers_;
  cupti_.Check(cupti_.cuptiActivityRegisterCallbacks(LendBuffer, ReturnBuffer), "take our buffers");
}

void CUPTIAPI CuptiTracer::OnCallback(void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                      const void* data) try {
  auto& tracer = *static_cast<CuptiTracer*>(self);
  if (domain == CUPTI_CB_DOMAIN_DRIVER_API || domain == CUPTI_CB_DOMAIN_RUNTIME_API) {
    tracer.OnCall(domain, id, *static_cast<const CUpti_CallbackData*>(data));
  } else if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
    tracer.OnResource(id, *static_cast<const CUpti_ResourceData*>(data));
#if CUPTI_API_VERSION >= 20
  } else if (domain == CUPTI_CB_DOMAIN_STATE) {
    tracer.fatal_error_ = static_cast<const CUpti_StateData*>(data)->notification.result;
#endif
  }
} catch (const std::bad_alloc&) {
  // An exception must not pass through CUPTI.
  static_cast<CuptiTracer*>(self)->fatal_error_ = CUPTI_ERROR_OUT_OF_MEMORY;
}

void CuptiTracer::OnCall(CUpti_CallbackDomain domain, CUpti_CallbackId id,
                         const CUpti_CallbackData& call) {
  const bool of_driver = domain == CUPTI_CB_DOMAIN_DRIVER_API;
  if (const LaunchReader read = of_driver ? watcher_.ReaderOfDriverCall(id) : nullptr) {
    OnLaunch(read, id, call);
  } else if (of_driver && id == kMarkCall) {
    if (call.callbackSite == CUPTI_API_EXIT) marked_correlation = call.correlationId;
  } else if (call.callbackSite == CUPTI_API_ENTER) {
    if (std::count(kContextEnders.begin(), kContextEnders.end(), std::pair(domain, id)) > 0)
      SaveRecordsOfEndingContext();
    watcher_.OnEnter(domain, id, call);
  } else {
    watcher_.OnExit(domain, id, call);
    if (!of_driver || !Succeeded(call)) return;
    if (!OwnCalls::active()) events_.OnExit(id, call);
    if (id == CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch ||
        id == CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz)
      contexts_.SetLatestStream(StreamAt(call.functionName, call.functionParams, 1));
    if (IsInstantiation(id)) {
      const auto& made = *static_cast<const Instantiation*>(call.functionParams);
      watcher_.NoteGraph(*made.executable, MayHaveHostWork(driver_, made.graph));
      watcher_.memory().NoteGraph(*made.executable, made.graph);
    }
    if (untraced_graphs_) untraced_graphs_->Note(call.functionName, call.functionParams);
  }
}

// The program waits for this twice in every launch, so it does only what a launch needs.
void CuptiTracer::OnLaunch(LaunchReader read, CUpti_CallbackId id, const CUpti_CallbackData& call) {
  const bool is_timed = launch_timer_.active() && !OwnCalls::active();
  if (call.callbackSite == CUPTI_API_ENTER) {
    if (is_timed) StartLaunchTimer(read(call.functionParams), call);
    return;
  }
  if (is_timed) launch_timer_.After();
  watcher_.OnExit(CUPTI_CB_DOMAIN_DRIVER_API, id, call);
  if (!Succeeded(call)) return;
  const KernelLaunch launch = read(call.functionParams);
  contexts_.SetLatestStream(launch.stream);
  if (loaded_code_.names_mislead() && mode_ == TraceMode::kConcurrent)
    IdentifyLaunch(launch.kernel, call);
}

void CuptiTracer::StartLaunchTimer(const KernelLaunch& launch, const CUpti_CallbackData& call) {
  if (launch.kernel == nullptr) return;
  const KernelFacts facts = AskAbout(driver_, launch.kernel);
  if (const char* const symbol = SymbolOf(facts, call))
    launch_timer_.Before(call.context, launch, InternKernelName(symbol));
}

void CuptiTracer::IdentifyLaunch(CUfunction kernel, const CUpti_CallbackData& call) {
  const LoadedCode::Handle handle = {call.context, kernel};
  if (loaded_code_.AddKnownLaunch(call.correlationId, handle)) return;
  const KernelFacts facts = AskAbout(driver_, kernel);
  if (const char* const symbol = SymbolOf(facts, call))
    loaded_code_.AddLaunch(call.correlationId, handle, symbol, facts.local_bytes);
}

void CuptiTracer::OnResource(CUpti_CallbackId id, const CUpti_ResourceData& resource) {
  if (id == CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING) return contexts_.SetLatestStream(nullptr);
  const auto* const module =
      static_cast<const CUpti_ModuleResourceData*>(resource.resourceDescriptor);
  if (id == CUPTI_CBID_RESOURCE_MODULE_PROFILED) return OnLaunchedModule(*module);
  loaded_code_.ForgetHandles();
  if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED) {
    if (module->pCubin != nullptr) loaded_code_.AddModule({module->pCubin, module->cubinSize});
  } else if (id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING) {
    loaded_code_.NoteUnload();
  } else if (id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED) {
    contexts_.OnCreated(resource.context);
  } else {
    contexts_.OnDestroyed(resource.context);
  }
}

// That callback comes with every launch, whether or not anything is profiled.
void CuptiTracer::WatchLaunchedModules(ModuleListener listener) {
  cupti_.cuptiEnableCallback(listener ? 1 : 0, subscriber_, CUPTI_CB_DOMAIN_RESOURCE,
                             CUPTI_CBID_RESOURCE_MODULE_PROFILED);
  const std::lock_guard lock(listener_mutex_);
  module_listener_ = std::move(listener);
  launched_modules_.clear();
}

void CuptiTracer::OnLaunchedModule(const CUpti_ModuleResourceData& module) {
  const std::lock_guard lock(listener_mutex_);
  if (!module_listener_ || !launched_modules_.insert(module.moduleId).second) return;
  CUpti_GetCubinCrcParams sum = {CUpti_GetCubinCrcParamsSize, module.cubinSize, module.pCubin, 0};
  if (cupti_.cuptiGetCubinCrc(&sum) == CUPTI_SUCCESS)
    module_listener_(static_cast<std::uint32_t>(sum.cubinCrc), {module.pCubin, module.cubinSize});
}

void CuptiTracer::SaveRecordsOfEndingContext() {
  if (mode_ == TraceMode::kOff) return;
  const OwnCalls own;
  const CUresult result = driver_.cuCtxSynchronize();
  failed_calls_.NoteFault(result);
  cupti_.cuptiActivityFlushAll(result == CUDA_SUCCESS ? 0 : CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

void CuptiTracer::Record(CUpti_ActivityKind kind, bool on) const {
  cupti_.Check(on ? cupti_.cuptiActivityEnable(kind) : cupti_.cuptiActivityDisable(kind),
               on ? "start recording" : "stop recording");
}

void CuptiTracer::SetMode(TraceMode mode, CallbackLevel level) {
  const bool on = mode == TraceMode::kConcurrent;
  watcher_.set_keeps_calls(on);
  watcher_.Watch(mode != TraceMode::kOff && level != CallbackLevel::kNone ? std::optional(level)
                                                                          : std::nullopt,
                 ProcessLedger().is_watching());
  if (on != (mode_ == TraceMode::kConcurrent)) {
    for (const auto kind : {CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
                            CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL}) {
      Record(kind, on);
    }
  }
  mode_ = mode;
}

Mark CuptiTracer::Now() {
  int version = 0;
  driver_.cuDriverGetVersion(&version);
  Mark mark = ReadClocks();
  mark.correlation = marked_correlation;
  return mark;
}

Mark CuptiTracer::ReadClocks() {
  const Nanoseconds before = RawClock();
  std::uint64_t time = 0;
  cupti_.cuptiGetTimestamp(&time);
  return {0, Nanoseconds(time), before, RawClock() - before};
}

Records CuptiTracer::Drain() {
  cupti_.Check(fatal_error_, "keep running");
  // The plain flush completes what has finished. The forced one then gives up the rest, which
  // shows as records without timestamps. After a fault only the forced one succeeds.
  CUptiResult flushed = cupti_.cuptiActivityFlushAll(0);
  if (flushed != CUPTI_SUCCESS || buffers_.any_lent())
    flushed = cupti_.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  Records records = TakeRecords();
  cupti_.Check(flushed, "deliver its records");
  return records;
}

// A record takes its place in a buffer at the launch, so with none lent there is nothing to flush.
void CuptiTracer::Discard() { buffers_.any_lent() ? Drain() : TakeRecords(); }

Records CuptiTracer::Collect() {
  cupti_.Check(fatal_error_, "keep running");
  cupti_.cuptiActivityFlushAll(0);
  return TakeRecords();
}

std::vector<RangeEntry> CuptiTracer::TakeRangeEntries(bool at_end) {
  std::vector<RangeEntry> entries = TakeEndedEntries(at_end);
  const Mark now = ReadClocks();
  for (RangeEntry& entry : entries) {
    entry.begin += now.time - now.steady;
    entry.end += now.time - now.steady;
  }
  return entries;
}

bool CuptiTracer::StillReceives() {
  // A call of the driver gives a record of this kind, with or without a context.
  const std::uint64_t before = buffers_.returned();
  Record(CUPTI_ACTIVITY_KIND_DRIVER, true);
  int number = 0;
  driver_.cuDriverGetVersion(&number);
  driver_.cuDeviceGetCount(&number);
  Record(CUPTI_ACTIVITY_KIND_DRIVER, false);
  cupti_.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  return buffers_.returned() > before;
}

std::optional<std::string> CuptiTracer::TakeFailedCall() {
  const std::optional<std::string> refused = failed_calls_.Take();
  const std::optional<std::string> untraced =
      untraced_graphs_ ? untraced_graphs_->Take() : std::nullopt;
  return refused ? refused : untraced;
}

Records CuptiTracer::TakeRecords() {
  Records records = buffers_.Take();
  watcher_.Complete(records);
  std::size_t dropped = 0;
  cupti_.Check(cupti_.cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped),
               "count its dropped records");
  records.dropped = dropped;
  return records;
}

}  // namespace kernelgate::internal
