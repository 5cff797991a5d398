#pragma once

#include <filesystem>
#include <vector>

#include "gate/judge.hpp"
#include "gate/policy.hpp"
#include "measure/gpu.hpp"

namespace kernelgate::internal {

// Each throws Error where a file cannot be read.

/// Judges stored results by the gate, on top of the verdicts that they have.
Report CheckResults(const std::vector<std::filesystem::path>& paths, const Gate& gate,
                    const Policy& policy);

/// Applies the policy's waivers and tolerance to the comparisons that stored results record. These
/// keep only the old side's Time column, so a tolerance can waive a rise in that and no more.
void WaiveRecordedChanges(const Policy& policy, Report& report);

Report CompareResults(const std::filesystem::path& old_path, const std::filesystem::path& new_path,
                      const Gate& gate, const Policy& policy);

/// The rules that match none of the names which CTest has listed in the folder, or that nearly
/// match the GPU, as messages.
std::vector<std::string> FindUnmatchedRules(const std::filesystem::path& names, const Gate& gate,
                                            Gpu& gpu);

}  // namespace kernelgate::internal
