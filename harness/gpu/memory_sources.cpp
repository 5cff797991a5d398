#include "gpu/memory_sources.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <map>
#include <mutex>

#include "base/text.hpp"
#include "gpu/shared_library.hpp"
#include "gpu/stacks.hpp"
#include "kernelgate/detail/imports.hpp"
#include "kernelgate/memory.hpp"

namespace kernelgate::internal {
namespace {

using MemorySource = MemoryLedger::Source;

struct Sources {
  MemoryLedger ledger;
  std::atomic<bool> names_allocations = false;
  std::atomic<bool> has_own_pool = false;
  std::atomic<std::uint64_t> unknowns = 0;
  std::atomic<const char*> why_unknown = "";
  std::mutex mutex;
  std::map<std::uint64_t, int> named_by_size;
  unsigned long long libraries_seen = 0;
  std::string loaded_pools;
  bool follows_torch = false;
};

// Never destroyed, as programs free memory in their own destructors.
Sources& TheSources() {
  static auto& sources = *new Sources;
  return sources;
}

int CountOfSize(std::uint64_t bytes) {
  Sources& sources = TheSources();
  const std::lock_guard lock(sources.mutex);
  return ++sources.named_by_size[bytes];
}

// PyTorch's allocator tells its profiler of every block through this function, whether or not one
// runs. Its statistics could give a peak only by being reset, and they are the user's.
constexpr const char* kTorchReport = "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE";
using TorchReport = void(void*, std::int64_t, std::size_t, std::size_t, std::uint16_t);
TorchReport* torch_report = nullptr;

void OnTorchBlock(void* block, std::int64_t bytes, std::size_t allocated, std::size_t reserved,
                  std::uint16_t device) {
  const auto address = reinterpret_cast<std::uintptr_t>(block);
  if (bytes > 0) {
    NoteAllocation(MemorySource::kPool, address, static_cast<std::uint64_t>(bytes));
  } else {
    ProcessLedger().Free(MemorySource::kPool, address, static_cast<std::uint64_t>(-bytes));
  }
  torch_report(block, bytes, allocated, reserved, device);
}

bool FollowTorch() {
  const SharedLibrary core("libc10.so", SharedLibrary::Load::kNever);
  torch_report = core.loaded() ? core.Find<TorchReport>(kTorchReport) : nullptr;
  bool follows = false;
  VisitImports(kTorchReport, "libc10_cuda", [&](const Import& import) {
    follows = torch_report != nullptr && Redirect(import, reinterpret_cast<void*>(OnTorchBlock));
  });
  return follows;
}

// Listing them takes long in an interpreter, so the loader's count tells when there are more.
void ListNewLibraries(Sources& sources) {
  unsigned long long loaded = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* count) {
        *static_cast<unsigned long long*>(count) = object->dlpi_adds;
        return 1;
      },
      &loaded);
  if (std::exchange(sources.libraries_seen, loaded) == loaded) return;
  sources.loaded_pools.clear();
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* paths) {
        for (const char* pool :
             {"libc10_cuda", "/cupy/cuda/memory.", "xla_cuda", "libtensorflow", "librmm"}) {
          if (Has(object->dlpi_name, pool)) *static_cast<std::string*>(paths) += pool;
        }
        return 0;
      },
      &sources.loaded_pools);
  if (!sources.follows_torch && Has(sources.loaded_pools, "libc10_cuda"))
    sources.follows_torch = FollowTorch();
}

bool IsInMathLibrary(std::uintptr_t address) {
  Dl_info info{};
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  if (dladdr(reinterpret_cast<void*>(address), &info) == 0) return false;
  // PyTorch takes cuBLAS's workspace from its pool.
  const std::string_view function = info.dli_sname != nullptr ? info.dli_sname : "";
  if (Has(function, "getCurrentCUDABlas") || Has(function, "getCUDABlasLtWorkspace")) return true;
  constexpr std::array kLibraries = {"/libcublas",   "/libcudnn",    "/libcufft",    "/libcurand",
                                     "/libcusolver", "/libcusparse", "/libcutensor", "/libnccl"};
  return std::any_of(kLibraries.begin(), kLibraries.end(),
                     [&](const char* library) { return Has(info.dli_fname, library); });
}

}  // namespace

MemoryLedger& ProcessLedger() { return TheSources().ledger; }

void NoteAllocation(MemorySource source, std::uint64_t address, std::uint64_t bytes,
                    std::string_view function) {
  if (!ProcessLedger().is_watching()) return;
  CallSite site = {function, nullptr, nullptr};
  if (TheSources().names_allocations) {
    // A few of each size are enough to name nearly all.
    constexpr int kMostCallers = 32;
    constexpr int kMostStacks = 2000;
    const int count = CountOfSize(bytes);
    if (count <= kMostCallers) NoteCaller(site);
    // Only the machine's stack tells a library's own memory.
    if (!site.stack && count <= kMostStacks &&
        (source == MemorySource::kDriver || bytes >= 1 << 20))
      site.stack = std::make_shared<CallStack>(CaptureStack());
  }
  ProcessLedger().Allocate(source, address, bytes, std::move(site));
}

bool NameAllocations(bool on) {
  Sources& sources = TheSources();
  if (on) {
    const std::lock_guard lock(sources.mutex);
    sources.named_by_size.clear();
  }
  return sources.names_allocations.exchange(on);
}

void NoteUnknownMemory(const char* reason) {
  TheSources().why_unknown = reason;
  ++TheSources().unknowns;
}

std::pair<std::uint64_t, const char*> UnknownMemory() {
  return {TheSources().unknowns, TheSources().why_unknown};
}

InterpreterPools& Interpreter() {
  static InterpreterPools pools;
  return pools;
}

std::string FollowPools(bool is_whole_process) {
  Sources& sources = TheSources();
  std::unique_lock lock(sources.mutex);
  ListNewLibraries(sources);
  const std::string pools = sources.loaded_pools;
  const bool follows_torch = sources.follows_torch;
  lock.unlock();
  if (Has(pools, "xla_cuda") || Has(pools, "libtensorflow"))
    return "JAX or TensorFlow is loaded, whose pool cannot tell what one call holds.";
  if (is_whole_process) return "";
  if (Has(pools, "libc10_cuda") && !follows_torch)
    return "This PyTorch's pool does not tell of its blocks. Use PyTorch 2.";
  const auto follow_cupy = Interpreter().follow_cupy;
  if (Has(pools, "cupy") && (follow_cupy == nullptr || !follow_cupy(true)))
    return "CuPy's pool tells of its blocks only to Python. Use kernelgate.measure or trace.";
  if (Has(pools, "librmm") && !sources.has_own_pool)
    return "RMM is loaded, whose pool is not seen. Have it call kernelgate::OnAllocate and OnFree.";
  return "";
}

bool IsOfLibrary(const Allocation& allocation) {
  constexpr std::size_t kInnermost = 24;  // Further out, a library may be calling the user back.
  static auto& known =
      *new std::map<std::uintptr_t, bool>;  // Finding a symbol takes up to a millisecond.
  const std::lock_guard lock(TheSources().mutex);
  const CallStack stack = allocation.site.stack ? *allocation.site.stack : CallStack();
  for (std::size_t i = 0; i < std::min(stack.size(), kInnermost); ++i) {
    const auto [frame, is_new] = known.try_emplace(stack[i]);
    if (is_new) frame->second = IsInMathLibrary(stack[i]);
    if (frame->second) return true;
  }
  return false;
}

}  // namespace kernelgate::internal

namespace kernelgate {

void OnAllocate(const void* pointer, std::size_t bytes) {
  // In Python the caller is CuPy's pool, which says nothing of RMM's.
  if (internal::Interpreter().follow_cupy == nullptr) internal::TheSources().has_own_pool = true;
  internal::NoteAllocation(internal::MemorySource::kPool, reinterpret_cast<std::uintptr_t>(pointer),
                           bytes);
}

void OnFree(const void* pointer) {
  internal::ProcessLedger().Free(internal::MemorySource::kPool,
                                 reinterpret_cast<std::uintptr_t>(pointer));
}

}  // namespace kernelgate
