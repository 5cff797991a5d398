#pragma once

#include <filesystem>

#include "gate/policy.hpp"

namespace kernelgate::internal {

struct ProgramPlace {
  std::filesystem::path file;
  std::filesystem::path folder = {};  ///< That it runs in; by default, ours.
};

/// Joins the machine code of two programs, and of their libraries, to a comparison of their times.
/// It tells how each slower kernel changed, and lists the changed ones that no row ran, at the
/// level `of_unrun`. It lowers no verdict.
void AddCodeCauses(const ProgramPlace& old_program, const ProgramPlace& program,
                   const Policy& policy, Notice::Level of_unrun, Report& report);

}  // namespace kernelgate::internal
