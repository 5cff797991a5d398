#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "measure/evidence.hpp"
#include "measure/measurement.hpp"

namespace kernelgate::internal {

/// What a GPU gave for one benchmark, before any attribution.
struct Recorded {
  std::string name;
  std::vector<std::string> limits;
  std::vector<Batch> batches;
  Evidence evidence;  ///< Without what comes from the batches.
  Values amounts;     ///< The benchmark's own rate counters, as amounts for each call.
};

void SaveRecording(const std::filesystem::path& path, const std::vector<Recorded>& benchmarks);

/// Throws Error.
std::vector<Recorded> LoadRecording(const std::filesystem::path& path);

/// Attributes the records, and draws the measurement from them as a live run does.
Measurement Replay(const Recorded& recorded);

}  // namespace kernelgate::internal
