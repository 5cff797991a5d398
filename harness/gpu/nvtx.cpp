#include "gpu/nvtx.hpp"

#include <dlfcn.h>

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <codecvt>
#include <cstdlib>
#include <filesystem>
#include <locale>
#include <mutex>
#include <set>
#include <utility>

#include "base/per_thread.hpp"
#include "base/text.hpp"
#include "gpu/open_ranges.hpp"

namespace kernelgate::internal {
namespace {

using Pushed = std::vector<std::pair<nvtxDomainHandle_t, std::uint64_t>>;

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
const char* Registered(const std::string& text) {
  static std::mutex mutex;
  static auto& registered = *new std::set<std::string>;
  const std::lock_guard lock(mutex);
  return registered.insert(text).first->c_str();
}

template <typename Text>
const char* Register(Text text) {
  return Registered(NameOf(text));
}

int Depth(nvtxDomainHandle_t domain) {
  const Pushed& pushed = OfThisThread<Pushed>();
  return static_cast<int>(std::count_if(pushed.begin(), pushed.end(),
                                        [&](const auto& range) { return range.first == domain; }));
}

template <typename Text>
int Push(nvtxDomainHandle_t domain, Text text) {
  OfThisThread<Pushed>().emplace_back(domain, OpenRange(NameOf(text), RangeScope::kThread));
  return Depth(domain) - 1;
}

int Pop(nvtxDomainHandle_t domain) {
  auto& pushed = OfThisThread<Pushed>();
  const auto last = std::find_if(pushed.rbegin(), pushed.rend(),
                                 [&](const auto& range) { return range.first == domain; });
  if (last == pushed.rend()) return -1;
  CloseRange(last->second);
  pushed.erase(std::next(last).base());
  return Depth(domain);
}

template <typename Text>
nvtxRangeId_t Start(Text text) {
  return OpenRange(NameOf(text), RangeScope::kProcess);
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
  core.Set(NVTX_CBID_CORE_RangeEnd, CloseRange);
  const Table domains(callbacks, NVTX_CB_MODULE_CORE2);
  domains.Set(NVTX_CBID_CORE2_DomainRangePushEx, Push<Event>);
  domains.Set(NVTX_CBID_CORE2_DomainRangePop, Pop);
  domains.Set(
      NVTX_CBID_CORE2_DomainRangeStartEx, +[](Domain, Event event) { return Start(event); });
  domains.Set(
      NVTX_CBID_CORE2_DomainRangeEnd, +[](Domain, nvtxRangeId_t id) { CloseRange(id); });
  domains.Set(NVTX_CBID_CORE2_DomainCreateA, Register<const char*>);
  domains.Set(NVTX_CBID_CORE2_DomainCreateW, Register<const wchar_t*>);
  domains.Set(
      NVTX_CBID_CORE2_DomainRegisterStringA,
      +[](Domain, const char* text) { return Register(text); });
  domains.Set(
      NVTX_CBID_CORE2_DomainRegisterStringW,
      +[](Domain, const wchar_t* text) { return Register(text); });
}

constexpr const char* kToolVariable = "NVTX_INJECTION64_PATH";

// NVTX looks for its tool once, at a program's first call, which may come before main. The first
// copy of kernelgate in a process takes it, and not the one that a parent process has named.
__attribute__((constructor)) void OfferToNvtx() {
  const char* const named = std::getenv(kToolVariable);
  const bool is_taken = named != nullptr && *named != '\0' &&
                        (OtherNvtxTool() || dlopen(named, RTLD_LAZY | RTLD_NOLOAD) != nullptr);
  Dl_info self{};
  if (is_taken || dladdr(reinterpret_cast<void*>(&OtherNvtxTool), &self) == 0) return;
  setenv(kToolVariable, std::filesystem::absolute(self.dli_fname).c_str(), 1);
}

}  // namespace

std::optional<std::string> OtherNvtxTool() {
  const char* const named = std::getenv(kToolVariable);
  if (named == nullptr || *named == '\0' ||
      StartsWith(std::filesystem::path(named).filename().string(), "libkernelgate."))
    return std::nullopt;
  return std::string(kToolVariable) + " gives the ranges to another tool, " + named + ". Unset it.";
}

}  // namespace kernelgate::internal

extern "C" int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
  const auto* callbacks =
      static_cast<const NvtxExportTableCallbacks*>(get_table(NVTX_ETID_CALLBACKS));
  if (callbacks == nullptr) return 0;
  kernelgate::internal::Install(*callbacks);
  return 1;
}
