#include "gpu/untraced_graphs.hpp"

#include "gpu/api_calls.hpp"
#include "model/names.hpp"

namespace kernelgate::internal {
namespace {

constexpr std::uint32_t kFirstWithConditions = 21;  // CUDA 12.3.
constexpr std::uint32_t kFirstToTraceThem = 26;     // CUDA 12.8.

}  // namespace

UntracedGraphs::UntracedGraphs(std::uint32_t cupti_version)
    : possible_(cupti_version >= kFirstWithConditions && cupti_version < kFirstToTraceThem) {}

void UntracedGraphs::Note(const char* function) {
  if (!possible_) return;
  if (Has(function, "GraphConditionalHandleCreate")) has_condition_ = true;
  if (has_condition_ && Classify(function) == CallKind::kGraphLaunch) launched_ = true;
}

std::optional<std::string> UntracedGraphs::Take() {
  if (!launched_.exchange(false)) return std::nullopt;
  return "A graph was launched in a process that has conditional nodes. This CUPTI does not trace "
         "their bodies, so work may be missing. Build kernelgate with CUDA 12.8 or later.";
}

}  // namespace kernelgate::internal
