#include "base/host.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <csignal>
#include <ctime>
#include <fstream>
#include <memory>
#include <set>
#include <thread>

#include "base/text.hpp"

namespace kernelgate::internal {
namespace {

std::string Describe() {
  // Clouds give many generations one name, so the numbers are needed too. Arm has only numbers.
  const std::set<std::string_view> numbers = {"cpu family", "model", "CPU implementer", "CPU part"};
  std::string name = "CPU";
  std::string model;
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line) && !line.empty();) {
    const std::string_view text = line;
    const std::size_t colon = text.find(':');
    const std::string_view key = Trim(text.substr(0, colon));
    if (key == "model name") name = Trim(text.substr(colon + 1));
    if (numbers.count(key) > 0)
      model += fmt::format("{}{}", model.empty() ? "" : "/", Trim(text.substr(colon + 1)));
  }
  return fmt::format("{} x {} ({})", std::thread::hardware_concurrency(), name, model);
}

}  // namespace

const std::string& KindOfHost() {
  static const auto& kind = *new std::string(Describe());  // Leaked: it is used during exit.
  return kind;
}

std::string& ProgramName() {
  static auto& name = *new std::string(program_invocation_short_name);
  return name;
}

std::chrono::nanoseconds RawClock() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_RAW, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

std::thread StartDeafThread(std::function<void()> run) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const std::unique_ptr<sigset_t, void (*)(sigset_t*)> restorer(
      &before, [](sigset_t* mask) { pthread_sigmask(SIG_SETMASK, mask, nullptr); });
  return std::thread(std::move(run));
}

}  // namespace kernelgate::internal
