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
  bool is_compared = false;  ///< By `kernelgate run`, which takes several runs for that.
  bool required = false;
  bool strict = false;
  bool trace = true;
  IdleProcesses idle = IdleProcesses::kRefuse;
};

/// Removes the --gpu_* flags from a command line, and returns them.
std::vector<std::string> TakeGpuFlags(int* argc, char** argv);

/// The files that the environment and the flags name, however wrong the other settings are.
struct NamedFiles {
  std::optional<std::filesystem::path> out;
  std::optional<std::filesystem::path> timeline;
  std::vector<std::filesystem::path> limits;
};
NamedFiles FilesNamedBy(const std::vector<std::string>& flags);

/// Puts a report that does not pass in the place of an earlier run's result file and timeline. A
/// folder of results gets no file unless `folders_too`, as not every process goes on to run cases.
void SupersedeOutputs(const NamedFiles& files, const Report& report, bool folders_too);

/// Reads the environment, then the flags, and the limits files that they name. Throws an Error, in
/// which a flag starts with `shown_prefix`.
Settings ParseSettings(const std::vector<std::string>& flags,
                       std::string_view shown_prefix = "--gpu_");

}  // namespace kernelgate::internal
