#include "measure/faults.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "trace/short_names.hpp"

namespace kernelgate::internal {

std::string WithKernelsInFlight(const std::string& fault,
                                const std::vector<std::string_view>& kernels) {
  constexpr std::size_t kMostNames = 8;
  if (kernels.empty()) return fault;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < std::min(kernels.size(), kMostNames); ++i) {
    names.push_back(DisplayName(kernels[i]));
  }
  if (kernels.size() > kMostNames) {
    names.push_back(fmt::format("and {} more", kernels.size() - kMostNames));
  }
  return fmt::format("{}. Kernels in flight: {}", fault, fmt::join(names, ", "));
}

std::string ExplainFault(const std::string& fault, std::string_view flags) {
  return fmt::format(
      "A kernel faulted with {}. CUDA is unusable in a process after that. Find the line by "
      "running the program under compute-sanitizer{}{}.",
      fault, flags.empty() ? "" : " with ", flags);
}

}  // namespace kernelgate::internal
