#pragma once

#include <optional>
#include <string>
#include <vector>

#include "result/diagnosis.hpp"

namespace kernelgate::internal {

/// "loads are 32 bits wide, were 128", if they got much narrower.
std::optional<std::string> DescribeNarrowerLoads(const CodeCost& before, const CodeCost& after);

/// An edited line of a kernel, and the few whose cost rose most; or its costliest, where the old
/// side has none. `slowdown` is the new time over the old. Lines are matched by their text.
std::vector<std::string> DescribeSlowerLines(const Diagnosis& before, const Diagnosis& after,
                                             double slowdown);

}  // namespace kernelgate::internal
