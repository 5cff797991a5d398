#pragma once

// How a frontend ends its process. The core never does.

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <string_view>

#include "kernelgate/error.hpp"
#include "kernelgate/verdict.hpp"

namespace kernelgate::internal {

/// Ends the process at once. No destructor runs, as it could trip over a dead CUDA context.
[[noreturn]] inline void ExitNow(Verdict verdict) {
  std::cout.flush();
  std::fflush(nullptr);
  std::_Exit(ExitCode(verdict));
}

[[noreturn]] inline void ExitInvalid(std::string_view message) {
  std::cout.flush();
  std::cerr << "kernelgate: " << message << '\n';
  ExitNow(Verdict::kInvalid);
}

/// Throws Error where output was lost.
inline void FlushStandardOutput() {
  std::cout.flush();
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
    throw Error("Standard output could not be written. Send it to a disk with room.");
}

/// A write past `ulimit -f` then fails and is reported, like one to a full disk.
inline void SurviveFileSizeLimit() {
  if (const auto before = std::signal(SIGXFSZ, [](int) {}); before != SIG_DFL)
    std::signal(SIGXFSZ, before);
}

}  // namespace kernelgate::internal
