#include "command/supervisor.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include "base/units.hpp"
#include "command/descendants.hpp"
#include "command/program.hpp"
#include "kernelgate/error.hpp"

namespace kernelgate::internal {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

volatile std::sig_atomic_t interrupted = 0;

std::vector<char*> Pointers(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
  return pointers;
}

pid_t Spawn(const Launch& launch) {
  std::vector<std::string> environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string variable = *entry;
    if (launch.variables.count(variable.substr(0, variable.find('='))) == 0) {
      environment.push_back(variable);
    }
  }
  for (const auto& [name, value] : launch.variables) {
    environment.push_back(fmt::format("{}={}", name, value));
  }
  std::vector<std::string> arguments = launch.arguments;
  pid_t pid = 0;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (!launch.folder.empty()) posix_spawn_file_actions_addchdir_np(&actions, launch.folder.c_str());
  const int error = posix_spawn(&pid, launch.file.c_str(), &actions, nullptr,
                                Pointers(arguments).data(), Pointers(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw Error(ExplainExecError(launch.file, error));
  return pid;
}

// A signal, such as that of a child's end, cuts it short.
void Doze() { poll(nullptr, 0, 10); }

// Returns whether any child is left.
bool Reap(pid_t program, std::optional<int>& status) {
  int reaped_status = 0;
  pid_t reaped = 0;
  while ((reaped = waitpid(-1, &reaped_status, WNOHANG)) > 0) {
    if (reaped == program) status = reaped_status;
  }
  return reaped == 0;
}

void EndAll(pid_t program) {
  std::optional<int> status;
  for (const pid_t pid : Descendants()) kill(pid, SIGTERM);
  const Clock::time_point asked = Clock::now();
  while (Reap(program, status) && Clock::now() - asked < 10s) {
    if (Clock::now() - asked > 1s) {
      for (const pid_t pid : Descendants()) kill(pid, SIGKILL);
    }
    Doze();
  }
}

bool IsStillTracing(const Mailbox& mailbox) {
  const std::vector<pid_t> alive = Descendants();
  const std::vector<Profile> profiles = mailbox.ReadProfiles();
  return std::any_of(profiles.begin(), profiles.end(), [&](const Profile& profile) {
    return !profile.complete && std::count(alive.begin(), alive.end(), profile.pid) > 0;
  });
}

// Some helpers end just after their program, as those of Python's worker pools do.
std::size_t CountLasting() {
  const Clock::time_point asked = Clock::now();
  std::optional<int> ignored;
  while (Reap(0, ignored) && Clock::now() - asked < 200ms) Doze();
  return Descendants().size();
}

}  // namespace

std::string Ending::Describe() const {
  switch (kind) {
    case Kind::kExited:
      return fmt::format(
          "The program exited with code {}, which is its own and not kernelgate's. See its output "
          "above.",
          code);
    case Kind::kSignalled:
      return fmt::format(
          "The program died of signal {} ({}), which kernelgate did not send. {}", code,
          strsignal(code),
          code == SIGKILL ? "Check whether it ran out of memory." : "Run it in a debugger.");
    case Kind::kTimedOut:
      return fmt::format("--timeout ended the program after {}. {}", Format(wall), stall);
    case Kind::kInterrupted:
      return fmt::format("The program was interrupted after {}. Run it again, to its end.",
                         Format(wall));
  }
  return "";
}

void CatchInterrupts() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // What a shell has told us to ignore, the program must ignore too.
    if (std::signal(signal, [](int) { interrupted = 1; }) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  std::signal(SIGCHLD, [](int) {});
}

bool WasInterrupted() { return interrupted != 0; }

Ending Supervise(const Launch& launch, const Mailbox& mailbox) {
  // The program stays in our process group, or it could not read the terminal. Its orphans become
  // our children, so that all can be found.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const Clock::time_point start = Clock::now();
  const pid_t program = Spawn(launch);
  Clock::time_point last_progress = start;
  std::uintmax_t journal_bytes = 0;
  std::optional<int> status;
  Ending ending;
  while (true) {
    const bool any_left = Reap(program, status);
    ending.wall = Clock::now() - start;
    if (const auto bytes = launch.timeout ? mailbox.JournalBytes() : 0; bytes != journal_bytes) {
      journal_bytes = bytes;
      last_progress = Clock::now();
    }
    if (interrupted == 0 && status && !(any_left && IsStillTracing(mailbox))) {
      ending.kind = WIFEXITED(*status) ? Ending::Kind::kExited : Ending::Kind::kSignalled;
      ending.code = WIFEXITED(*status) ? WEXITSTATUS(*status) : WTERMSIG(*status);
      ending.left_running = any_left ? CountLasting() : 0;
      // One of them may have started CUDA in the meantime.
      if (ending.left_running == 0 || !IsStillTracing(mailbox)) return ending;
    }
    if (interrupted != 0 || (launch.timeout && Clock::now() - last_progress > *launch.timeout)) {
      ending.kind = interrupted != 0 ? Ending::Kind::kInterrupted : Ending::Kind::kTimedOut;
      if (ending.kind == Ending::Kind::kTimedOut)
        ending.stall = status ? "Let it run to its end." : DescribeStall();
      EndAll(program);
      return ending;
    }
    Doze();
  }
}

std::string OutputOf(std::vector<std::string> command) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return "";
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
  pid_t pid = 0;
  const int error =
      posix_spawnp(&pid, command[0].c_str(), &actions, nullptr, Pointers(command).data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  std::string output;
  std::array<char, 4096> chunk{};
  for (ssize_t size = 0; (size = read(ends[0], chunk.data(), chunk.size())) > 0;) {
    output.append(chunk.data(), static_cast<std::size_t>(size));
  }
  close(ends[0]);
  if (error == 0) waitpid(pid, nullptr, 0);
  return output;
}

}  // namespace kernelgate::internal
