#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "gpu/memory_watch.hpp"
#include "measure/neighbours.hpp"
#include "measure/repeated_body.hpp"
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
                   Origin origin = Origin::kMeasure);

  /// The same, but it reads no counters, and no whole trace counts its work.
  Measurement TakeWithoutRow(const Body& body, const Options::Values& options);

  /// One iteration of the loop. It is empty where the loop makes no call of CUDA that counts.
  Measurement TakeLoop(const Loop& loop, const std::string& name);

  /// Trace all that the process does in between. Take may be used meanwhile, and adds one call; so
  /// may these two. EndWhole takes the number that BeginWhole returned.
  int BeginWhole(const Options::Values& options = {}, MemoryWatch::Of of = MemoryWatch::Of::kTest);
  Measurement EndWhole(int number);
  /// Hides the process's work from the whole traces so far, until EndWhole gets this number.
  int BeginAside();
  /// An aside that is the first call of the next Take's body or rival, and so counts for its
  /// memory.
  int BeginFirstCall(bool of_rival, const Options::Values& options);
  void DropFirstCalls();

  /// From now on, the tracer is given up whenever nothing is being measured.
  void ShareTracer();
  bool HoldsTracer() const;
  /// Processes that are not to be taken for strangers on the GPU.
  void SetCompanions(const std::vector<unsigned>& processes) { companions_ = processes; }

 private:
  enum class Row : bool { kOwn, kNone };

  struct Whole {
    int number = 0;
    bool is_aside = false;
    bool is_of_rival = false;
    Options::Values options;
    Measurement obstacle;  // Why there is no trace.
    std::optional<NeighbourWatch> watch;
    std::optional<WholeTrace> trace;
    std::shared_ptr<MemoryWatch> memory;
  };

  std::shared_ptr<MemoryWatch> WatchMemory(MemoryWatch::Of of);
  WholeTrace* Enclosing();
  Measurement Open(Whole& whole, MemoryWatch::Of of);
  Measurement Close(Whole& whole);
  bool TracesWhole() const;
  void GiveUpIdleTracer();
  Failure Skip(const std::string& cause) const;
  Measurement Exclusively(const std::function<Measurement()>& measure);
  Measurement Run(const Body& body, const Options::Values& options, const std::string& name,
                  Origin origin, Row row = Row::kOwn);
  void ConcludeMemory(const MemoryUse& use, const std::string& name,
                      Measurement& measurement) const;
  Measurement RunUntraced(const Body& body, const Options::Values& options);
  Measurement RunLoop(const Loop& loop, const std::string& name);
  const Calibration& CalibrationOf(const GpuInfo& current);
  VersusEvidence Gather(const Body& body, const Plan& plan, Origin origin);
  void Complete(std::map<std::string, GpuProcesses> holders, Evidence& evidence);

  Gpu& gpu_;
  const Settings& settings_;
  std::atomic<bool> open_ = false;
  bool device_selected_ = false;
  bool told_of_line_info_ = false;
  bool past_first_row_ = false;
  // By GPU model, and by whether whole calls are timed on the host.
  std::map<std::pair<std::string, bool>, Calibration> calibrations_;
  std::list<Whole> wholes_;  // The innermost last. Only that one traces.
  int wholes_begun_ = 0;
  std::array<std::shared_ptr<MemoryWatch>, 2> first_calls_;  // Of the body, and of the rival.
  bool follows_memory_ = false;
  bool shares_tracer_ = false;
  std::vector<unsigned> companions_;
};

}  // namespace kernelgate::internal
