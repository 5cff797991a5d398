// The functions of <kernelgate/kernelgate.hpp>, which need no framework.

#include <unistd.h>

#include "frontends/exit.hpp"
#include "kernelgate/detail/session.hpp"
#include "kernelgate/kernelgate.hpp"

namespace kernelgate {
namespace {

using internal::Session;

// Writes the files of a program that has no framework to finish it, and keeps one that calls
// exit(0) in the middle of its suite from passing.
Session& GuardedSession() {
  static const pid_t owner = [] {
    const auto finish = [](int status, void* /*unused*/) {
      if (getpid() != owner) return;  // A forked child runs the handler too.
      const std::optional<internal::Failure> failure = Session::Get().FinishAtExit();
      if (failure && status == 0) internal::ExitInvalid(failure->message);
      if (failure) std::cerr << "kernelgate: " << failure->message << '\n';
    };
    on_exit(finish, nullptr);
    return getpid();
  }();
  return Session::Get();
}

}  // namespace

void Initialize(int* argc, char** argv) {
  if (const auto failure = GuardedSession().Start(argc, argv))
    internal::ExitInvalid(failure->message);
}

Result Trace(const std::function<void()>& body, const Options& options) {
  return GuardedSession().Trace(body, options);
}

Result Measure(const std::function<void()>& body, const Options& options) {
  return GuardedSession().Measure(body, options, {});
}

}  // namespace kernelgate
