#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "kernelgate/options.hpp"
#include "measure/evidence.hpp"
#include "measure/gpu.hpp"
#include "measure/whole_trace.hpp"
#include "session/settings.hpp"

namespace kernelgate::internal {

/// Sees what measurements are drawn from, so that they can be recorded. Each part is optional.
struct Observer {
  std::function<void(const Batch&)> on_batch;
  std::function<void(const Evidence&, const Options::Values&)> on_evidence;
};

enum class Calls : std::uint8_t { kOnce, kRepeated };

/// Takes measurements, one at a time. Whatever goes wrong ends in the measurement's outcome.
class Meter {
 public:
  /// Both must outlive the meter.
  Meter(Gpu& gpu, const Settings& settings) : gpu_(gpu), settings_(settings) {}

  /// What every measurement would come to, where no body can be run. Starts CUDA.
  std::optional<Measurement> Obstacle();

  /// `name` is the row's, for the rules that ask for hardware counters; empty where it is unknown.
  Measurement Take(const Body& body, const Options::Values& options, const std::string& name,
                   Calls calls = Calls::kRepeated);

  /// Trace all that the process does in between. Take may be used meanwhile, and adds one call.
  void BeginWhole();
  Measurement EndWhole();

  Observer observer;

 private:
  Measurement Skip(const std::string& cause) const;
  Measurement Exclusively(const std::function<Measurement()>& measure);
  Measurement Run(const Body& body, const Options::Values& options, const std::string& name,
                  Calls calls);
  Measurement RunUntraced(const Body& body, const Options::Values& options);

  Gpu& gpu_;
  const Settings& settings_;
  std::atomic<bool> open_ = false;
  bool device_selected_ = false;
  std::map<std::string, Calibration> calibrations_;  // By GPU model.
  std::optional<WholeTrace> whole_;
  Measurement whole_obstacle_;
};

}  // namespace kernelgate::internal
