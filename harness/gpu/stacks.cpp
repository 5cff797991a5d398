#include "gpu/stacks.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <filesystem>

#include "base/text.hpp"
#include "trace/kernel_names.hpp"

#ifdef KERNELGATE_BACKTRACE_HEADER
#include KERNELGATE_BACKTRACE_HEADER
#endif

namespace kernelgate::internal {
namespace {

struct Frame {
  std::string_view function;
  std::string place;
};

// One address gives several frames where functions were inlined.
std::vector<Frame> FramesAt([[maybe_unused]] std::uintptr_t address) {
  std::vector<Frame> frames;
#ifdef KERNELGATE_BACKTRACE_HEADER
  constexpr auto kIgnore = [](void*, const char*, int) {};
  static backtrace_state* const state = backtrace_create_state(nullptr, 1, kIgnore, nullptr);
  const auto on_line = [](void* out, std::uintptr_t, const char* file, int line, const char* name) {
    if (name == nullptr || file == nullptr) return 0;
    static_cast<std::vector<Frame>*>(out)->push_back(
        {InternKernelName(name),
         fmt::format(" ({}:{})", std::filesystem::path(file).filename().string(), line)});
    return 0;
  };
  const auto on_symbol = [](void* out, std::uintptr_t, const char* name, std::uintptr_t,
                            std::uintptr_t) {
    if (name != nullptr)
      static_cast<std::vector<Frame>*>(out)->push_back({InternKernelName(name), ""});
  };
  backtrace_pcinfo(state, address, on_line, kIgnore, &frames);
  if (frames.empty()) backtrace_syminfo(state, address, on_symbol, kIgnore, &frames);
#endif
  return frames;
}

bool StartsWithAny(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::any_of(prefixes.begin(), prefixes.end(),
                     [&](std::string_view prefix) { return StartsWith(text, prefix); });
}

std::filesystem::path BinaryAt(std::uintptr_t address) {
  Dl_info info{};
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return dladdr(reinterpret_cast<void*>(address), &info) != 0 ? info.dli_fname : "";
}

// Every call of CUDA passes through these.
bool IsOnTheWay(const std::filesystem::path& binary) {
  return binary.empty() ||
         StartsWithAny(binary.filename().string(), {"libcuda", "libcupti", "libkernelgate"});
}

// The runtime is usually linked into the program, and Thrust and CUB are compiled into it.
bool IsLibraryCode(std::string_view name) {
  const bool is_runtime_call = name.size() > 4 && StartsWith(name, "cuda") && name[4] != '_';
  return is_runtime_call ||
         StartsWithAny(name, {"__", "libcudart", "thrust::", "cub::", "std::", "cuda::",
                              "kernelgate::internal::Runner::", "kernelgate::Measure"});
}

// Without debug information, a lambda that was inlined shows only in the name of its wrapper.
std::string_view Unwrapped(std::string_view function) {
  constexpr std::string_view kWrapper = "std::_Function_handler<void (), ";
  const std::size_t lambda = function.find("::{lambda");
  if (!StartsWith(function, kWrapper) || lambda == std::string_view::npos) return function;
  return function.substr(kWrapper.size(), lambda - kWrapper.size());
}

std::atomic<std::string (*)()> caller_namer = nullptr;

}  // namespace

void NameCallersBy(std::string (*name_caller)()) { caller_namer = name_caller; }

bool IsSystemLibrary(const std::filesystem::path& binary) {
  return IsOnTheWay(binary) ||
         StartsWithAny(binary.filename().string(),
                       {"libcublas", "libcudnn", "libcufft", "libcurand", "libcusolver",
                        "libcusparse", "libnccl", "libnv", "libstdc++", "libc."});
}

std::string BinaryThatCalled(const CallStack& stack) {
  for (const std::uintptr_t address : stack) {
    if (const std::filesystem::path binary = BinaryAt(address); !IsOnTheWay(binary)) return binary;
  }
  return "";
}

void NoteCaller(CallSite& site) {
  const auto name_caller = caller_namer.load();
  if (std::string caller = name_caller != nullptr ? name_caller() : ""; !caller.empty()) {
    site.caller = std::make_shared<std::string>(std::move(caller));
  }
  // Beside a name, it only has to reach the binary that called.
  site.stack = std::make_shared<CallStack>(CaptureStack(site.caller ? 24 : kDeepestStack));
}

CallStack CaptureStack(int depth) {
  std::array<void*, kDeepestStack> frames{};
  CallStack stack(
      static_cast<std::size_t>(backtrace(frames.data(), std::min(depth, kDeepestStack))));
  for (std::size_t i = 0; i < stack.size(); ++i) {
    stack[i] = reinterpret_cast<std::uintptr_t>(frames[i]);
  }
  return stack;
}

std::string DescribeCaller(const CallStack& stack, std::string_view kernel) {
  for (const std::uintptr_t return_address : stack) {
    if (IsSystemLibrary(BinaryAt(return_address))) continue;
    for (const Frame& frame : FramesAt(return_address - 1)) {
      const std::string name = OutlineName(Unwrapped(frame.function));
      if (!IsLibraryCode(name) && name != OutlineName(kernel)) return name + frame.place;
    }
  }
  return "";
}

std::string CallerNames::Of(const CallSite& site, std::string_view kernel) {
  if (site.caller || !site.stack) return site.caller ? *site.caller : "";
  const auto [name, is_new] = known_.try_emplace(*site.stack);
  if (is_new) name->second = DescribeCaller(*site.stack, kernel);
  return name->second;
}

}  // namespace kernelgate::internal
