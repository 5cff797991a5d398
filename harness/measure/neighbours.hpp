#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "measure/gpu.hpp"

namespace kernelgate::internal {

/// Calls a function at intervals, on a thread that takes none of the program's signals.
class Ticker {
 public:
  Ticker(Seconds interval, Body tick);
  ~Ticker() { Stop(); }

  /// Returns once the function is no longer running.
  void Stop();

 private:
  std::mutex mutex_;
  std::condition_variable wake_;
  bool stopping_ = false;
  std::thread thread_;
};

/// Notes who holds each GPU for as long as it exists, since a neighbour may be gone by the end.
class NeighbourWatch {
 public:
  explicit NeighbourWatch(Gpu& gpu);

  /// Looks now, besides the looks that it takes by itself.
  void Look();
  /// Looks a last time, and returns all who were seen, by the GPU's UUID.
  std::map<std::string, GpuProcesses> Finish();

 private:
  Gpu& gpu_;
  std::mutex mutex_;
  std::map<std::string, GpuProcesses> seen_;
  Ticker ticker_;
};

/// Adds the holders of a GPU to the conditions, apart from the `own` processes.
void AddNeighbours(const GpuProcesses& holders, const GpuInfo& gpu,
                   const std::vector<unsigned>& own, Conditions& conditions);

/// Throws Error for a number that no device has.
std::vector<GpuInfo> DevicesAt(const std::set<std::uint16_t>& ordinals, Gpu& gpu);

/// The names of the machine's GPUs; none where CUDA cannot start.
std::set<std::string> GpuModels(Gpu& gpu);

/// What a row says of the GPUs that it used. Different models are joined by " + ".
GpuInfo Combined(const std::vector<GpuInfo>& gpus);

}  // namespace kernelgate::internal
