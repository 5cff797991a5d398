#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <thread>

namespace kernelgate::internal {

/// This machine's model of CPU, and how many it has. Machines of one kind give the same text.
const std::string& KindOfHost();

/// The name of this process's executable, unless a frontend has set another.
std::string& ProgramName();

/// Unlike the steady clock, it is not slewed along with the clock of the records.
std::chrono::nanoseconds RawClock();

/// A thread that takes none of the program's signals.
std::thread StartDeafThread(std::function<void()> run);

}  // namespace kernelgate::internal
