#include "gpu/nvtx.hpp"

#include <dlfcn.h>
#include <pthread.h>

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <atomic>
#include <codecvt>
#include <cstdlib>
#include <filesystem>
#include <locale>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <utility>

#include "gpu/watched_ranges.hpp"

namespace kernelgate::internal {
namespace {

struct OpenRange {
  std::string name;
  std::uint64_t entry;
};

OpenRange Open(std::string name, RangeScope scope) {
  const std::uint64_t entry = BeginEntry(name, scope);
  return {std::move(name), entry};
}

// Nothing here has a destructor that runs at exit, as programs close ranges in their own.
struct Shared {
  std::mutex mutex;
  std::map<nvtxRangeId_t, OpenRange> started;
  nvtxRangeId_t last_id = 0;
  std::set<std::string> registered;
};

Shared& SharedState() {
  static auto& shared = *new Shared;
  return shared;
}

std::atomic<std::uint64_t> started_version = 0;

struct PerThread {
  std::vector<std::pair<nvtxDomainHandle_t, OpenRange>> pushed;
  Ranges snapshot;
  std::optional<std::uint64_t> snapshot_version;
};

thread_local PerThread* this_thread = nullptr;

PerThread& ThreadState() {
  static const pthread_key_t key = [] {
    pthread_key_t created = 0;
    pthread_key_create(&created, [](void*) { delete std::exchange(this_thread, nullptr); });
    return created;
  }();
  if (this_thread == nullptr) pthread_setspecific(key, this_thread = new PerThread);
  return *this_thread;
}

std::string NameOf(const char* text) { return text != nullptr ? text : ""; }

std::string NameOf(const wchar_t* text) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  return std::wstring_convert<std::codecvt_utf8<wchar_t>>("?").to_bytes(text ? text : L"");
#pragma GCC diagnostic pop
}

std::string NameOf(const nvtxEventAttributes_t* event) {
  switch (event != nullptr ? event->messageType : NVTX_MESSAGE_UNKNOWN) {
    case NVTX_MESSAGE_TYPE_ASCII:
      return NameOf(event->message.ascii);
    case NVTX_MESSAGE_TYPE_UNICODE:
      return NameOf(event->message.unicode);
    case NVTX_MESSAGE_TYPE_REGISTERED:
      return NameOf(reinterpret_cast<const char*>(event->message.registered));
    default:
      return "";
  }
}

// The handle of a domain or of a registered string is its text.
template <typename Text>
const char* Register(Text text) {
  const std::lock_guard lock(SharedState().mutex);
  return SharedState().registered.insert(NameOf(text)).first->c_str();
}

int Depth(nvtxDomainHandle_t domain) {
  const auto& pushed = ThreadState().pushed;
  return static_cast<int>(std::count_if(pushed.begin(), pushed.end(),
                                        [&](const auto& range) { return range.first == domain; }));
}

template <typename Text>
int Push(nvtxDomainHandle_t domain, Text text) {
  ThreadState().pushed.emplace_back(domain, Open(NameOf(text), RangeScope::kThread));
  ThreadState().snapshot_version.reset();
  return Depth(domain) - 1;
}

int Pop(nvtxDomainHandle_t domain) {
  auto& pushed = ThreadState().pushed;
  const auto last = std::find_if(pushed.rbegin(), pushed.rend(),
                                 [&](const auto& range) { return range.first == domain; });
  if (last == pushed.rend()) return -1;
  EndEntry(last->second.entry);
  pushed.erase(std::next(last).base());
  ThreadState().snapshot_version.reset();
  return Depth(domain);
}

template <typename Text>
nvtxRangeId_t Start(Text text) {
  Shared& shared = SharedState();
  const std::lock_guard lock(shared.mutex);
  shared.started[++shared.last_id] = Open(NameOf(text), RangeScope::kProcess);
  ++started_version;
  return shared.last_id;
}

void End(nvtxRangeId_t id) {
  const std::lock_guard lock(SharedState().mutex);
  if (const auto range = SharedState().started.extract(id)) EndEntry(range.mapped().entry);
  ++started_version;
}

class Table {
 public:
  Table(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module) {
    if (callbacks.GetModuleFunctionTable(module, &slots_, &last_) == 0) slots_ = nullptr;
  }

  template <typename Function>
  void Set(unsigned id, Function* function) const {
    if (slots_ != nullptr && id <= last_ && slots_[id] != nullptr) {
      *slots_[id] = reinterpret_cast<NvtxFunctionPointer>(function);
    }
  }

 private:
  NvtxFunctionTable slots_ = nullptr;
  unsigned last_ = 0;
};

void Install(const NvtxExportTableCallbacks& callbacks) {
  using Event = const nvtxEventAttributes_t*;
  using Domain = nvtxDomainHandle_t;
  const Table core(callbacks, NVTX_CB_MODULE_CORE);
  core.Set(
      NVTX_CBID_CORE_RangePushA, +[](const char* text) { return Push(nullptr, text); });
  core.Set(
      NVTX_CBID_CORE_RangePushW, +[](const wchar_t* text) { return Push(nullptr, text); });
  core.Set(
      NVTX_CBID_CORE_RangePushEx, +[](Event event) { return Push(nullptr, event); });
  core.Set(
      NVTX_CBID_CORE_RangePop, +[] { return Pop(nullptr); });
  core.Set(NVTX_CBID_CORE_RangeStartA, Start<const char*>);
  core.Set(NVTX_CBID_CORE_RangeStartW, Start<const wchar_t*>);
  core.Set(NVTX_CBID_CORE_RangeStartEx, Start<Event>);
  core.Set(NVTX_CBID_CORE_RangeEnd, End);
  const Table domains(callbacks, NVTX_CB_MODULE_CORE2);
  domains.Set(NVTX_CBID_CORE2_DomainRangePushEx, Push<Event>);
  domains.Set(NVTX_CBID_CORE2_DomainRangePop, Pop);
  domains.Set(
      NVTX_CBID_CORE2_DomainRangeStartEx, +[](Domain, Event event) { return Start(event); });
  domains.Set(
      NVTX_CBID_CORE2_DomainRangeEnd, +[](Domain, nvtxRangeId_t id) { End(id); });
  domains.Set(NVTX_CBID_CORE2_DomainCreateA, Register<const char*>);
  domains.Set(NVTX_CBID_CORE2_DomainCreateW, Register<const wchar_t*>);
  domains.Set(
      NVTX_CBID_CORE2_DomainRegisterStringA,
      +[](Domain, const char* text) { return Register(text); });
  domains.Set(
      NVTX_CBID_CORE2_DomainRegisterStringW,
      +[](Domain, const wchar_t* text) { return Register(text); });
}

// NVTX looks for its tool once, at a program's first call, which may come before main.
__attribute__((constructor)) void OfferToNvtx() {
  Dl_info self{};
  if (dladdr(reinterpret_cast<void*>(&OpenRanges), &self) == 0) return;
  setenv("NVTX_INJECTION64_PATH", std::filesystem::absolute(self.dli_fname).c_str(), 0);
}

}  // namespace

Ranges OpenRanges() {
  const std::uint64_t version = started_version;
  if (this_thread == nullptr && version == 0) return nullptr;
  PerThread& thread = ThreadState();
  if (thread.snapshot_version != version) {
    std::vector<std::string> names;
    std::unique_lock lock(SharedState().mutex);
    for (const auto& range : SharedState().started) names.push_back(range.second.name);
    lock.unlock();
    for (const auto& range : thread.pushed) names.push_back(range.second.name);
    thread.snapshot = names.empty() ? nullptr : std::make_shared<decltype(names)>(std::move(names));
    thread.snapshot_version = version;
  }
  return thread.snapshot;
}

}  // namespace kernelgate::internal

extern "C" int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
  const auto* callbacks =
      static_cast<const NvtxExportTableCallbacks*>(get_table(NVTX_ETID_CALLBACKS));
  if (callbacks == nullptr) return 0;
  kernelgate::internal::Install(*callbacks);
  return 1;
}
