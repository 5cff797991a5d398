// The linker sends the program's calls of these functions here; see cmake/Adapters.cmake.

#include "frontends/attach/passes.hpp"
#include "frontends/attach/program.hpp"

// The symbols below spell out std::string.
#if !_GLIBCXX_USE_CXX11_ABI
#error \
    "kernelgate::attach needs libstdc++'s C++11 ABI. Remove -D_GLIBCXX_USE_CXX11_ABI=0 or -stdlib=libc++."
#endif

// Some stand in for member functions, and a pointer to one takes an odd address to mean "virtual".
#define WRAP(symbol) asm("__wrap_" symbol) __attribute__((aligned(2)))
#define REAL(symbol) asm("__real_" symbol)

#define STATE "_ZN9benchmark5State"
#define RUN "_ZN9benchmark22RunSpecifiedBenchmarksE"
#define REPORTER "PNS_17BenchmarkReporterE"
#define STRING "NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
#define REGISTER "_ZN9benchmark8internal25RegisterBenchmarkInternalE"
#define REENTER "_ZN9benchmark23MaybeReenterWithoutASLREiPPc"
#define CLEAR "_ZN9benchmark25ClearRegisteredBenchmarksEv"

namespace kernelgate::internal::wraps {

using ::benchmark::State;
using Reporter = ::benchmark::BenchmarkReporter;

int RealMain(int argc, char** argv, char** environment) REAL("main");
int Main(int argc, char** argv, char** environment) WRAP("main");
int Main(int argc, char** argv, char** environment) {
  return RunAttached(RealMain, argc, argv, environment);
}

// From version 1.9.3 the stock main starts the program again, to turn ASLR off.
[[gnu::weak]] void RealReenter(int argc, char** argv) REAL(REENTER);
void Reenter(int argc, char** argv) WRAP(REENTER);
void Reenter(int /*argc*/, char** /*argv*/) { MaybeRestart(RealReenter); }

// These run no handlers, and would pass whatever the verdict. A failure may come from a signal
// handler.
#define WRAP_EXIT(name, symbol)                        \
  [[noreturn]] void Real##name(int code) REAL(symbol); \
  [[noreturn]] void name(int code) WRAP(symbol);       \
  void name(int code) { Real##name(code == 0 ? SettleExit(code) : code); }

WRAP_EXIT(PosixExit, "_exit")
WRAP_EXIT(PlainExit, "_Exit")
WRAP_EXIT(QuickExit, "quick_exit")

// The loop's edges. PauseTiming is in frontends/benchmark/pauses.cpp.

void RealStart(State* state) REAL(STATE "16StartKeepRunningEv");
void Start(State* state) WRAP(STATE "16StartKeepRunningEv");
void Start(State* state) {
  if (loop_listener == nullptr) NoteLoop(state->max_iterations);
  if (loop_listener != nullptr) loop_listener->Begin();
  RealStart(state);
  if (loop_listener != nullptr && state->threads() == 1) timer_watch.timer = state->timer_;
  timer_watch.AfterSeenCall();
}

void RealFinish(State* state) REAL(STATE "17FinishKeepRunningEv");
void Finish(State* state) WRAP(STATE "17FinishKeepRunningEv");
void Finish(State* state) {
  timer_watch.BeforeSeenCall();
  timer_watch.timer = nullptr;
  // The real one waits for the other threads, but may also call PauseTiming.
  if (loop_listener != nullptr && state->threads() == 1) loop_listener->End();
  RealFinish(state);
  if (loop_listener != nullptr) loop_listener->End();
}

void RealResume(State* state) REAL(STATE "12ResumeTimingEv");
void Resume(State* state) WRAP(STATE "12ResumeTimingEv");
void Resume(State* state) {
  timer_watch.BeforeSeenCall();
  RealResume(state);
  timer_watch.AfterSeenCall();
  if (LoopListener* listener = ListenerOfTimerCall(*state)) listener->Resume();
}

void RealSetTime(State* state, double seconds) REAL(STATE "16SetIterationTimeEd");
void SetTime(State* state, double seconds) WRAP(STATE "16SetIterationTimeEd");
void SetTime(State* state, double seconds) {
  if (LoopListener* listener = ListenerOfTimerCall(*state)) {
    NoteReportedTime();
    listener->Report(Seconds(seconds));
  }
  timer_watch.BeforeSeenCall();
  RealSetTime(state, seconds);
  timer_watch.AfterSeenCall();
}

// The six overloads of RunSpecifiedBenchmarks. Strings come by value, as the library takes them.
// NOLINTBEGIN(performance-unnecessary-value-param)

std::size_t RealRun(Reporter* display, Reporter* file, std::string filter)
    REAL(RUN REPORTER "S1_" STRING);
std::size_t Run(Reporter* display, Reporter* file, std::string filter)
    WRAP(RUN REPORTER "S1_" STRING);
std::size_t Run(Reporter* display, Reporter* file, std::string filter) {
  return drives_library ? RealRun(display, file, filter) : RunSpecified({display, file}, filter);
}

std::size_t Run(Reporter* display, Reporter* file) WRAP(RUN REPORTER "S1_");
std::size_t Run(Reporter* display, Reporter* file) {
  return Run(display, file, ::benchmark::GetBenchmarkFilter());
}

std::size_t Run(Reporter* display, std::string filter) WRAP(RUN REPORTER STRING);
std::size_t Run(Reporter* display, std::string filter) { return Run(display, nullptr, filter); }

std::size_t Run(Reporter* display) WRAP(RUN REPORTER);
std::size_t Run(Reporter* display) { return Run(display, nullptr); }

std::size_t Run(std::string filter) WRAP(RUN STRING);
std::size_t Run(std::string filter) { return Run(nullptr, nullptr, filter); }

std::size_t Run() WRAP(RUN "v");
std::size_t Run() { return Run(nullptr, nullptr); }

// NOLINTEND(performance-unnecessary-value-param)

// Each version has one of these three. Whether the argument is a pointer or a unique_ptr, it is
// passed as one address.
#define WRAP_REGISTER(name, parameter)                                         \
  [[gnu::weak]] Registration* Real##name(void* made) REAL(REGISTER parameter); \
  Registration* name(void* made) WRAP(REGISTER parameter);                     \
  Registration* name(void* made) {                                             \
    Registration* const registration = Real##name(made);                       \
    NoteRegistration(registration);                                            \
    return registration;                                                       \
  }

WRAP_REGISTER(RegisterPointer, "PNS0_9BenchmarkE")
WRAP_REGISTER(RegisterOwned, "St10unique_ptrINS0_9BenchmarkESt14default_deleteIS2_EE")
WRAP_REGISTER(RegisterOwnedPublic, "St10unique_ptrINS_9BenchmarkESt14default_deleteIS2_EE")

void RealClear() REAL(CLEAR);
void Clear() WRAP(CLEAR);
void Clear() {
  ForgetRegistrations();
  RealClear();
}

}  // namespace kernelgate::internal::wraps
