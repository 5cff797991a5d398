#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "session/mailbox.hpp"

namespace kernelgate::internal {

/// How a program ended.
struct ExitStatus {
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
  std::filesystem::path log = {};     ///< Takes its output, and it then gets no input.
};

/// From now on, Ctrl-C and the like end the program that runs, and not this process.
void CatchInterrupts();
bool WasInterrupted();

/// A program that has been started. It is ended unless Await has returned.
class SupervisedProgram {
 public:
  /// Throws Error where it cannot be started. The mailbox must outlive it.
  SupervisedProgram(const Launch& launch, const Mailbox& mailbox);
  SupervisedProgram(const SupervisedProgram&) = delete;
  SupervisedProgram& operator=(const SupervisedProgram&) = delete;
  ~SupervisedProgram();

  bool HasExited() const;
  /// Waits for it and for its traced children. Its time counts from now.
  ExitStatus Await();

 private:
  std::vector<pid_t> Family() const;
  bool IsStillTracing() const;
  std::size_t CountLasting() const;
  void EndAll() const;

  const Mailbox& mailbox_;
  std::optional<Seconds> timeout_;
  pid_t pid_;
  bool is_over_ = false;
};

/// Sleeps for a moment. A signal, such as that of a child's end, cuts it short.
void Doze();

}  // namespace kernelgate::internal
