#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace kernelgate::internal {

/// A line on standard error that shows a long measurement going on. It appears after a second,
/// only on a terminal, and is erased at the end.
class Progress {
 public:
  explicit Progress(std::string name);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void OnCall();

 private:
  using Clock = std::chrono::steady_clock;

  std::string name_;
  bool on_terminal_;
  bool shown_ = false;
  std::uint64_t calls_ = 0;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_ = start_ + std::chrono::seconds(1);
};

}  // namespace kernelgate::internal
