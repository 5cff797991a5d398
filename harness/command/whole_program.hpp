#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "command/supervisor.hpp"
#include "measure/evidence.hpp"
#include "session/settings.hpp"

namespace kernelgate::internal {

/// Draws one measurement from the runs of a program that is not linked to the harness.
class WholeProgram {
 public:
  WholeProgram(std::filesystem::path file, Gpu& gpu, const Settings& settings);

  /// Takes the profiles of all its processes.
  void AddRun(const ExitStatus& status, const std::vector<Profile>& profiles);

  bool ran() const { return !evidence_.samples.empty(); }
  /// One run that cannot be trusted spoils them all.
  bool failed() const { return failure_.has_value(); }
  const Versions& versions() const { return evidence_.versions; }

  Measurement Conclude() const;
  /// For each run, a measurement of each range that was asked for, by its name. Throws an Error
  /// where they hold no GPU work. No run has failed.
  std::vector<std::map<std::string, Measurement>> ConcludeRanges() const;

 private:
  void AddWork(const ExitStatus& status, const std::vector<Profile>& profiles);
  void AddRanges(const std::vector<Profile>& profiles);
  Measurement ConcludeRange(const RangeSamples& range) const;
  Measurement Finished(Measurement measurement) const;
  void AddGpus(const std::vector<Profile>& profiles);
  std::optional<Failure> FindFailure(const ExitStatus& status,
                                     const std::vector<Profile>& profiles);

  std::filesystem::path file_;
  Gpu& gpu_;
  const Settings& settings_;
  Evidence evidence_;
  std::vector<SamplesByRange> ranges_;  // Of each run.
  std::vector<MemoryUse> memory_;       // Likewise.
  Timeline timeline_;                   // Of the first run.
  std::optional<Failure> failure_;
  bool has_process_without_range_ = false;  // That did GPU work.
};

}  // namespace kernelgate::internal
