#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "gpu/cubin.hpp"

namespace kernelgate::internal {

/// Tells which code a kernel's record stands for. Its name alone does not: two modules may use one
/// name, and after a module is unloaded CUPTI may give its names to other kernels. Thread-safe.
class LoadedCode {
 public:
  struct Kernel {
    std::string_view name;  ///< Demangled and interned.
    KernelCode code;
  };

  /// A context, and the function or kernel that is launched in it.
  using Handle = std::pair<const void*, const void*>;

  /// Takes a cubin. Anything else is passed over.
  void AddModule(std::string_view image);
  void NoteUnload() { names_mislead_ = true; }
  /// Modules may have come and gone unseen, so only the driver knows what a launch runs.
  void NoteUnseenModules() { names_mislead_ = missed_modules_ = true; }
  /// Must be called whenever a module or context may have come or gone, as handles are reused.
  void ForgetHandles();

  /// Once true, each launch must be passed to AddKnownLaunch, or else to AddLaunch.
  bool names_mislead() const { return names_mislead_; }
  /// Returns false unless AddLaunch has had this handle. It spares asking the driver, which would
  /// cost more than tracing the launch does.
  bool AddKnownLaunch(std::uint32_t correlation, Handle handle);
  /// What the driver says of the function that a call launched.
  void AddLaunch(std::uint32_t correlation, Handle handle, std::string_view symbol,
                 std::uint32_t local_bytes);

  /// Whether a module of the program has defined the symbol.
  bool Has(std::string_view symbol);

  /// For a record, once.
  Kernel Identify(std::string_view symbol, std::uint32_t correlation, bool in_graph);

 private:
  struct SameSymbol {
    KernelCode first;
    bool sizes_differ = false;
    bool any_is_open = false;
  };

  struct Launch {
    std::uint32_t correlation = 0;
    std::optional<Kernel> kernel;  // Until it is taken.
  };

  // These need the lock.
  std::deque<Launch>::iterator PlaceOf(std::uint32_t correlation);
  void KeepLaunch(std::uint32_t correlation, const Kernel& kernel);
  std::optional<Kernel> TakeLaunch(std::uint32_t correlation);

  std::atomic<bool> names_mislead_ = false;
  std::atomic<bool> missed_modules_ = false;
  std::mutex mutex_;
  std::map<std::string, SameSymbol, std::less<>> by_symbol_;
  std::map<Handle, Kernel> by_handle_;
  std::deque<Launch> launches_;  // Sorted. A map would allocate for each traced launch.
  std::optional<std::uint32_t> last_forgotten_;  // The last launch dropped to bound the memory.
};

}  // namespace kernelgate::internal
