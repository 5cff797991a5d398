#pragma once

#include <cstdint>
#include <optional>

#include "frontends/benchmark/attachment.hpp"
#include "kernelgate/benchmark.hpp"

namespace kernelgate::internal {

// Google Benchmark does not hand its registrations out, so they are noted as they are made.
void NoteRegistration(Registration* registration);
void ForgetRegistrations();
/// To be called where the program may have changed them.
void ForgetInstances();

/// Google Benchmark does not report the iterations of repetitions that it hides.
void NoteLoop(std::int64_t iterations);
/// For each call of SetIterationTime that the linker redirected.
void NoteReportedTime();

/// Runs the benchmark again, a few iterations at a time, to measure its loop.
std::optional<CaseOutcome> MeasureOwnLoop(const Registered& registered, const Run& run);

}  // namespace kernelgate::internal
