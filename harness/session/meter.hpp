#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "measure/neighbours.hpp"
#include "measure/sampler.hpp"
#include "measure/whole_trace.hpp"
#include "session/settings.hpp"

namespace kernelgate::internal {

/// Takes measurements, one at a time. Whatever goes wrong ends in the measurement's failure.
class Meter {
 public:
  /// Both must outlive the meter.
  Meter(Gpu& gpu, const Settings& settings) : gpu_(gpu), settings_(settings) {}

  /// Why no body can be run, if so. Starts CUDA.
  std::optional<Failure> Obstacle();

  /// `name` is the row's, for the rules that ask for hardware counters; empty where it is unknown.
  Measurement Take(const Body& body, const Options::Values& options, const std::string& name,
                   Sampling sampling = Sampling::kRepeated);

  /// One iteration of the loop. It is empty where the loop makes no call of CUDA that counts.
  Measurement TakeLoop(const Loop& loop, const std::string& name);

  /// Trace all that the process does in between. Take may be used meanwhile, and adds one call.
  void BeginWhole();
  Measurement EndWhole();

 private:
  Failure Skip(const std::string& cause) const;
  Measurement Exclusively(const std::function<Measurement()>& measure);
  Measurement Run(const Body& body, const Options::Values& options, const std::string& name,
                  Sampling sampling);
  Measurement RunUntraced(const Body& body, const Options::Values& options);
  Measurement RunLoop(const Loop& loop, const std::string& name);
  const Calibration& CalibrationOf(const GpuInfo& current);
  Contest Gather(const Body& body, const Plan& plan, Sampling sampling);
  void AddDevicesUsed(std::map<std::string, Tenants> tenants, Evidence& evidence);

  Gpu& gpu_;
  const Settings& settings_;
  std::atomic<bool> open_ = false;
  bool device_selected_ = false;
  bool past_first_row_ = false;
  double pinned_share_ = 1;  // The least of any row that clearly gained by pinning.
  std::map<std::string, Calibration> calibrations_;  // By GPU model.
  std::optional<WholeTrace> whole_;
  std::optional<NeighbourWatch> whole_watch_;
  Measurement whole_obstacle_;  // Why there is no `whole_`.
};

}  // namespace kernelgate::internal
