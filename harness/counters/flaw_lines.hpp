#pragma once

#include "result/diagnosis.hpp"

namespace kernelgate::internal {

/// Gives the diagnosis its source lines with their text, and each flaw the line that has most of
/// it.
void AddSourceLines(const KernelProfile& profile, Diagnosis& diagnosis);

}  // namespace kernelgate::internal
