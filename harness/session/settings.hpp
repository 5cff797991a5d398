#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "gate/judge.hpp"
#include "measure/conclusion.hpp"

namespace kernelgate::internal {

/// What the --gpu_* flags and their environment variables ask for.
struct Settings {
  Gate gate;
  Gate unjudged;  ///< Of an old program under --against: it only asks for hardware counters.
  std::optional<std::set<std::string>> counters;
  std::optional<std::filesystem::path> out;
  std::optional<std::filesystem::path> timeline;
  std::optional<CacheMode> cache;
  std::optional<Seconds> warm_up;
  std::optional<Seconds> max_time;
  std::optional<int> samples;
  std::optional<double> precision;  ///< In percent.
  std::optional<int> device;
  std::optional<bool> explain;
  bool required = false;
  bool strict = false;
  bool trace = true;
  IdleProcesses idle = IdleProcesses::kRefuse;
};

/// Removes the --gpu_* flags from a command line, and returns them.
std::vector<std::string> TakeGpuFlags(int* argc, char** argv);

/// Reads the environment, then the flags, and the limits files that they name. Throws an Error, in
/// which a flag starts with `shown_prefix`.
Settings ParseSettings(const std::vector<std::string>& flags,
                       std::string_view shown_prefix = "--gpu_");

}  // namespace kernelgate::internal
