#pragma once

#include "command/gated_run.hpp"

namespace kernelgate::internal {

/// Holds a program against the old one, and runs both again until each row's change is settled.
/// `old_program` is null where a baseline is stored. Throws Error.
Report RunTrial(const GatedRun& run, ProgramRuns& program, ProgramRuns* old_program, Gpu& gpu);

}  // namespace kernelgate::internal
