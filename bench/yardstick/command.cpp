#include <fmt/format.h>

#include <sstream>

#include "base/statistics.hpp"
#include "bench/yardstick/sections.hpp"
#include "bench/yardstick/subjects.hpp"
#include "command/tools.hpp"

namespace yardstick {
namespace {

struct Cost {
  double wall_ms = 0;
  double launch_us = 0;
  double peak_mb = 0;
};

Cost RunPlain(int launches, bool traced) {
  std::vector<std::string> command = {PLAIN, std::to_string(launches)};
  if (traced) {
    command.insert(command.begin(), {KERNELGATE_CLI, "run", "--limit",
                                     fmt::format("kernel_count == {}", launches), "--"});
  }
  Cost cost;
  std::string output;
  cost.wall_ms = Milli(WallTime([&] { output = kernelgate::internal::OutputOf(command); }));
  const bool passed = !traced || output.find("kernelgate: pass") != std::string::npos;
  if (!(std::istringstream(output) >> cost.launch_us >> cost.peak_mb) || !passed) {
    throw std::runtime_error(output);
  }
  return cost;
}

}  // namespace

void CommandCost() {
  std::vector<double> added(6);
  for (double& pair : added) pair = RunPlain(1, true).wall_ms - RunPlain(1, false).wall_ms;
  const double start_up = kernelgate::internal::InterquartileMean(added);
  fmt::print("At most 150 ms added to a program of one launch: {:.0f} ms, {}\n", start_up,
             Met(start_up <= 150));
  const double launch = RunPlain(300'000, true).launch_us - RunPlain(300'000, false).launch_us;
  fmt::print("At most 2 us added to a launch: {:.2f} us, {}\n", launch, Met(launch <= 2));
}

void TenMillionLaunches() {
  const double plain = RunPlain(10'000, false).peak_mb;
  const double added = RunPlain(10'000'000, true).peak_mb - plain;
  fmt::print(
      "The count is exact. Under 200 MB added to the program's peak of {:.0f} MB: {:.0f} MB, {}\n",
      plain, added, Met(added < 200));
}

}  // namespace yardstick
