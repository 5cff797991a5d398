#include "session/sudden_exit.hpp"

#include <semaphore.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <ctime>

#include "base/host.hpp"
#include "kernelgate/detail/imports.hpp"

namespace kernelgate::internal {
namespace {

pid_t finishing_process = 0;
sem_t finish_wanted;
std::atomic<bool> is_finished = false;

// It may be called in a signal handler, or with a lock held that finishing needs.
void AwaitFinish() {
  constexpr int kMostMilliseconds = 5000;
  if (getpid() != finishing_process) return;  // A forked child has no such thread.
  sem_post(&finish_wanted);
  const timespec millisecond = {0, 1'000'000};
  for (int waited = 0; waited < kMostMilliseconds && !is_finished; ++waited)
    nanosleep(&millisecond, nullptr);
}

void ExitOnceFinished(int status) {
  AwaitFinish();
  syscall(SYS_exit_group, status);
}

void DieOnceFinished(int signal) {
  AwaitFinish();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

// _exit has no hook. So the slots through which a loaded object calls it are filled anew.
void RedirectExit(const Import& exit) { Redirect(exit, reinterpret_cast<void*>(ExitOnceFinished)); }

}  // namespace

void FinishBeforeSuddenExit(void (*finish)()) {
  finishing_process = getpid();
  sem_init(&finish_wanted, 0, 0);
  StartDeafThread([finish] {
    while (sem_wait(&finish_wanted) != 0) {
    }
    finish();
    is_finished = true;
  }).detach();

  for (const char* name : {"_exit", "_Exit"}) VisitImports(name, RedirectExit);
  std::at_quick_exit(AwaitFinish);
  struct sigaction before {};
  if (sigaction(SIGTERM, nullptr, &before) == 0 && before.sa_handler == SIG_DFL)
    std::signal(SIGTERM, DieOnceFinished);
}

}  // namespace kernelgate::internal
