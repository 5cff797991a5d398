// Shows how true and how quick kernelgate is. Without arguments it runs every section.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <array>
#include <cctype>
#include <cstdio>
#include <kernelgate/verdict.hpp>
#include <map>

#include "bench/yardstick/sections.hpp"
#include "kernels/support.hpp"

namespace yardstick {

std::string RunSection(const std::string& name) {
  FILE* const pipe = popen(fmt::format("exec /proc/{}/exe {}", getpid(), name).c_str(), "r");
  if (pipe == nullptr) throw std::runtime_error("could not start a process");
  std::string output;
  for (int c = 0; (c = std::fgetc(pipe)) != EOF;) output += static_cast<char>(c);
  if (pclose(pipe) != 0) throw std::runtime_error(output + "the section '" + name + "' failed");
  return output;
}

namespace {

void PrintGpu() {
  cudaDeviceProp properties{};
  if (const cudaError_t status = cudaGetDeviceProperties(&properties, 0); status != cudaSuccess) {
    throw std::runtime_error(fmt::format("it needs a GPU: {}", cudaGetErrorString(status)));
  }
  fmt::print("{}\n", properties.name);
}

int Run(std::vector<std::string> names) {
  const std::map<std::string, void (*)(const std::vector<std::string>&)> with_arguments = {
      {"batch", BatchSpeed},
      {"false-alarms", FalseAlarms},
      {"hostile", Hostile},
      {"hostile-truth", PrintHostileTruths},
      {"hostile-measure", PrintHostileTrials}};
  const bool has_arguments =
      names.size() > 1 && std::isdigit(static_cast<unsigned char>(names[1][0])) != 0;
  if (has_arguments && with_arguments.count(names[0]) > 0) {
    with_arguments.at(names[0])({names.begin() + 1, names.end()});
    return 0;
  }
  const std::vector<std::pair<std::string, void (*)()>> in_order = {
      {"gpu", PrintGpu},
      {"accuracy", Accuracy},
      {"speed", Speed},
      {"repeatability", Repeatability},
      {"hostile", [] { Hostile({}); }},
      {"launch", LaunchCost},
      {"trace", TraceCost},
      {"million", MillionLaunches},
      {"thousand", ThousandBenchmarks},
      {"command", CommandCost},
      {"ten-million", TenMillionLaunches},
      {"batch", [] { BatchSpeed({}); }},
      {"false-alarms", [] { FalseAlarms({}); }},
      {"detection", Detection},
      {"verdict", TimeToVerdict},
      {"counters", CounterCost},
      {"explain", ExplainCost},
      {"versus", VersusItself},
      {"instructions", InstructionGate},
      {"compare", CompareSpeed},
      {"check", CheckSpeed},
#ifdef YARDSTICK_HAS_CUBLAS
      {"sustained", Sustained},
#endif
  };
  std::map<std::string, void (*)()> sections(in_order.begin(), in_order.end());
  sections.emplace("times", PrintTimes);
  sections.emplace("launch-costs", PrintLaunchCosts);
  sections.emplace("noise", PrintNoise);
  sections.emplace("beyond-body", PrintTimeBeyondBody);
  std::vector<std::string> known;
  known.reserve(in_order.size());
  for (const auto& section : in_order) known.push_back(section.first);
  for (const std::string& name : names) {
    if (sections.count(name) == 0) {
      throw std::runtime_error(fmt::format("name any of the sections {}", fmt::join(known, ", ")));
    }
  }
  if (names.size() == 1) {
    sections.at(names[0])();
    return 0;
  }
  for (const std::string& name : names.empty() ? known : names) {
    fmt::print("== {}\n{}\n", name, RunSection(name));
    std::fflush(stdout);
  }
  return 0;
}

}  // namespace
}  // namespace yardstick

int main(int argc, char** argv) try {
  return yardstick::Run({argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::fprintf(stderr, "yardstick: %s\n", error.what());
  return kernelgate::ExitCode(kernelgate::Verdict::kInvalid);
}
