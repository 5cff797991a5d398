#include "session/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <iostream>
#include <utility>

#include "base/units.hpp"

namespace kernelgate::internal {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";

}  // namespace

Progress::Progress(std::string name)
    : name_(std::move(name)), on_terminal_(isatty(STDERR_FILENO) != 0) {}

Progress::~Progress() {
  if (shown_) std::cerr << kEraseLine;
}

void Progress::OnCall() {
  ++calls_;
  if (!on_terminal_ || Clock::now() < next_) return;
  next_ = Clock::now() + std::chrono::milliseconds(250);
  shown_ = true;
  // A line that wraps could not be erased.
  std::cerr << fmt::format("{}Measuring {:.40}: {:.0f} s, {}", kEraseLine, name_,
                           Seconds(Clock::now() - start_).count(), CountOf(calls_ - 1, "call"));
}

}  // namespace kernelgate::internal
