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

/// Adapts the plan to the limits and the comparison that the row will meet.
void AdaptToGate(const Options::Values& options, const Settings& settings, const std::string& name,
                 const std::vector<GpuInfo>& gpus, Plan& plan);

}  // namespace kernelgate::internal
