// The linker sends the program's calls of State::PauseTiming here; see cmake/Adapters.cmake.

#include "frontends/benchmark/pauses.hpp"

#include "frontends/benchmark/attachment.hpp"
#include "kernelgate/error.hpp"

extern "C" void __real__ZN9benchmark5State11PauseTimingEv(benchmark::State* state);

// A pointer to a member function takes an odd address to mean "virtual".
extern "C" [[gnu::aligned(2)]] void __wrap__ZN9benchmark5State11PauseTimingEv(
    benchmark::State* state) {
  if (kernelgate::internal::refuses_pauses) {
    throw kernelgate::Error(
        "PauseTiming has no effect inside Measure, so the work after it would count. Move that "
        "work to Options::Reset, and remove PauseTiming and ResumeTiming.");
  }
  if (auto* listener = kernelgate::internal::ListenerOfTimerCall(*state)) listener->Pause();
  kernelgate::internal::timer_watch.BeforeSeenCall();
  __real__ZN9benchmark5State11PauseTimingEv(state);
  kernelgate::internal::timer_watch.AfterSeenCall();
}
