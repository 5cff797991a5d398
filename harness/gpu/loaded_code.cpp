#include "gpu/loaded_code.hpp"

#include <algorithm>

#include "trace/kernel_names.hpp"

namespace kernelgate::internal {

void LoadedCode::AddModule(std::string_view image) {
  const std::lock_guard lock(mutex_);
  for (const auto& [symbol, code] : ReadCubin(image)) {
    SameSymbol& known = by_symbol_.try_emplace(std::string(symbol), SameSymbol{code}).first->second;
    known.first.launches_work = known.first.launches_work || code.launches_work;
    known.any_is_open = known.any_is_open || code.local_bytes == Resources::kUnknown;
    if (code.local_bytes != known.first.local_bytes) names_mislead_ = known.sizes_differ = true;
  }
}

void LoadedCode::ForgetHandles() {
  const std::lock_guard lock(mutex_);
  by_handle_.clear();
}

bool LoadedCode::AddKnownLaunch(std::uint32_t correlation, Handle handle) {
  const std::lock_guard lock(mutex_);
  const auto found = by_handle_.find(handle);
  if (found != by_handle_.end()) KeepLaunch(correlation, found->second);
  return found != by_handle_.end();
}

void LoadedCode::AddLaunch(std::uint32_t correlation, Handle handle, std::string_view symbol,
                           std::uint32_t local_bytes) {
  Kernel kernel{InternKernelName(symbol), {}};
  const std::lock_guard lock(mutex_);
  if (missed_modules_) kernel.code.local_bytes = local_bytes;
  if (const auto found = by_symbol_.find(symbol); found != by_symbol_.end()) {
    const SameSymbol& known = found->second;
    kernel.code = known.first;
    // The driver gives a number even for a stack whose size is open.
    if (known.sizes_differ || missed_modules_)
      kernel.code.local_bytes = known.any_is_open ? Resources::kUnknown : local_bytes;
  }
  by_handle_[handle] = kernel;
  KeepLaunch(correlation, kernel);
}

std::deque<LoadedCode::Launch>::iterator LoadedCode::PlaceOf(std::uint32_t correlation) {
  if (launches_.empty() || launches_.back().correlation < correlation) return launches_.end();
  return std::partition_point(launches_.begin(), launches_.end(), [&](const Launch& launch) {
    return launch.correlation < correlation;
  });
}

void LoadedCode::KeepLaunch(std::uint32_t correlation, const Kernel& kernel) {
  // A launch into a graph that is being captured gets no record, and so is never asked for.
  constexpr std::size_t kMostLaunches = 1 << 18;
  launches_.insert(PlaceOf(correlation), {correlation, kernel});
  if (launches_.size() <= kMostLaunches) return;
  last_forgotten_ = launches_.front().correlation;
  launches_.pop_front();
}

std::optional<LoadedCode::Kernel> LoadedCode::TakeLaunch(std::uint32_t correlation) {
  const auto place = PlaceOf(correlation);
  if (place == launches_.end() || place->correlation != correlation) return std::nullopt;
  const std::optional<Kernel> kernel = std::exchange(place->kernel, std::nullopt);
  while (!launches_.empty() && !launches_.front().kernel) launches_.pop_front();
  return kernel;
}

bool LoadedCode::Has(std::string_view symbol) {
  const std::lock_guard lock(mutex_);
  return by_symbol_.find(symbol) != by_symbol_.end();
}

LoadedCode::Kernel LoadedCode::Identify(std::string_view symbol, std::uint32_t correlation,
                                        bool in_graph) {
  const std::lock_guard lock(mutex_);
  if (const auto launched = TakeLaunch(correlation); launched && !in_graph) return *launched;
  Kernel kernel{InternKernelName(symbol), {}};
  if (const auto found = by_symbol_.find(symbol); found != by_symbol_.end()) {
    // A plain launch that was never added came before any namesake. A graph's node may be any of
    // them, and so may a launch that was forgotten.
    kernel.code = found->second.first;
    const bool may_be_any = in_graph || correlation <= last_forgotten_;
    if (missed_modules_ || (may_be_any && found->second.sizes_differ))
      kernel.code.local_bytes = Resources::kUnknown;
  }
  return kernel;
}

}  // namespace kernelgate::internal
