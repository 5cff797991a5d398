#pragma once

#include <filesystem>

#include "gate/policy.hpp"

namespace kernelgate::internal {

/// Joins the machine code of two programs, and of their libraries, to a comparison of their times.
/// It tells how each slower kernel changed, and lists the changed ones that no row ran, at the
/// level `of_unrun`. It lowers no verdict.
void AddCodeCauses(const std::filesystem::path& old_program, const std::filesystem::path& program,
                   const Policy& policy, Notice::Level of_unrun, Report& report);

}  // namespace kernelgate::internal
