#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "session/mailbox.hpp"

namespace kernelgate::internal {

/// How a program ended.
struct Ending {
  enum class Kind : std::uint8_t { kExited, kSignalled, kTimedOut, kInterrupted };

  Kind kind = Kind::kExited;
  int code = 0;       ///< The exit code or the signal.
  std::string stall;  ///< What it was doing when it timed out.
  Seconds wall{};
  std::size_t left_running = 0;

  bool succeeded() const { return kind == Kind::kExited && code == 0; }

  /// A sentence or two that say whose doing it was, and the next step.
  std::string Describe() const;
};

struct Launch {
  std::filesystem::path file;
  std::vector<std::string> arguments;  ///< With the program's name first.
  std::map<std::string, std::string> variables;
  std::optional<Seconds> timeout;     ///< It starts anew whenever a row is finished.
  std::filesystem::path folder = {};  ///< To run in; by default, ours.
};

/// From now on, Ctrl-C and the like end the program that runs, and not this process.
void CatchInterrupts();
bool WasInterrupted();

/// Runs a program on our own input and output, and waits for it and for its traced children.
/// Throws Error where it cannot be started.
Ending Supervise(const Launch& launch, const Mailbox& mailbox);

/// What a tool on PATH prints to either stream; nothing where it is missing.
std::string OutputOf(std::vector<std::string> command);

}  // namespace kernelgate::internal
