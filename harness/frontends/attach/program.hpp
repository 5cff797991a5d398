#pragma once

#include <string>

#include "frontends/benchmark/attachment.hpp"

namespace kernelgate::internal {

using Main = int (*)(int argc, char** argv, char** environment);

/// Runs the program's own main within a session, and returns the exit code of both.
int RunAttached(Main main, int argc, char** argv, char** environment);

/// Calls a function that may start the program again, with our flags still in the command line.
void MaybeRestart(void (*restart)(int argc, char** argv));

/// Ends the session for a program that is about to exit, and returns the exit code of both.
int SettleExit(int own_code);

/// In the place of the program's call of RunSpecifiedBenchmarks.
std::size_t RunSpecified(const OwnReporters& reporters, const std::string& filter);

}  // namespace kernelgate::internal
