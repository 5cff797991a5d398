#pragma once

// What a body's options and the process's settings ask of one measurement.

#include <set>
#include <string>

#include "measure/plan.hpp"
#include "session/settings.hpp"

namespace kernelgate::internal {

/// Throws Error.
void Validate(const Body& body, const Options::Values& options, Origin origin);

Plan MakePlan(const Options::Values& options, const Settings& settings);

/// The hardware counters that are named, or that a limit or rule for the row needs.
std::set<std::string> WantedCounters(const Options::Values& options, const Settings& settings,
                                     const std::string& name, const GpuInfo& gpu);

/// Whether a limit or rule holds one of the row's counts.
bool HasCountLimit(const Options::Values& options, const Settings& settings,
                   const std::string& name, const GpuInfo& gpu);

}  // namespace kernelgate::internal
