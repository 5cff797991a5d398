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
// Every program that is supervised, with its status once it has exited.
std::map<pid_t, std::optional<int>> programs;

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
  if (!launch.log.empty()) {
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, launch.log.c_str(),
                                     O_WRONLY | O_CREAT | O_APPEND, S_IRUSR | S_IWUSR);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  }
  // The program stays in our process group, or it could not read the terminal. Its orphans become
  // our children, so that all can be found.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const int error = posix_spawn(&pid, launch.file.c_str(), &actions, nullptr,
                                Pointers(arguments).data(), Pointers(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw Error(ExplainExecError(launch.file, error));
  return pid;
}

// Returns whether any child is left.
bool Reap() {
  int status = 0;
  pid_t reaped = 0;
  while ((reaped = waitpid(-1, &status, WNOHANG)) > 0) {
    if (programs.count(reaped) > 0) programs[reaped] = status;
  }
  return reaped == 0;
}

}  // namespace

std::string ExitStatus::Describe() const {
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

void Doze() { poll(nullptr, 0, 10); }

SupervisedProgram::SupervisedProgram(const Launch& launch, const Mailbox& mailbox)
    : mailbox_(mailbox), timeout_(launch.timeout), pid_(Spawn(launch)) {
  programs[pid_].reset();
}

SupervisedProgram::~SupervisedProgram() {
  if (!is_over_) EndAll();
  programs.erase(pid_);
}

bool SupervisedProgram::HasExited() const {
  Reap();
  return programs.at(pid_).has_value();
}

// All our descendants, but for the programs that await their turns.
std::vector<pid_t> SupervisedProgram::Family() const {
  std::set<pid_t> others;
  for (const auto& [pid, status] : programs) {
    if (pid != pid_) others.insert(pid);
  }
  return Reap() ? Descendants(others) : std::vector<pid_t>();
}

bool SupervisedProgram::IsStillTracing() const {
  const std::vector<pid_t> alive = Family();
  const std::vector<Profile> profiles =
      alive.empty() ? std::vector<Profile>() : mailbox_.ReadProfiles();
  return std::any_of(profiles.begin(), profiles.end(), [&](const Profile& profile) {
    return !profile.complete && std::count(alive.begin(), alive.end(), profile.pid) > 0;
  });
}

// Some helpers end just after their program, as those of Python's worker pools do.
std::size_t SupervisedProgram::CountLasting() const {
  for (const Clock::time_point asked = Clock::now();; Doze()) {
    const std::size_t left = Family().size();
    if (left == 0 || Clock::now() - asked > 200ms) return left;
  }
}

void SupervisedProgram::EndAll() const {
  for (const pid_t pid : Family()) kill(pid, SIGTERM);
  const Clock::time_point asked = Clock::now();
  for (std::vector<pid_t> left; !(left = Family()).empty() && Clock::now() - asked < 10s; Doze()) {
    for (const pid_t pid : left) {
      if (Clock::now() - asked > 1s) kill(pid, SIGKILL);
    }
  }
  Reap();
}

ExitStatus SupervisedProgram::Await() {
  const Clock::time_point start = Clock::now();
  Clock::time_point last_progress = start;
  std::uintmax_t journal_bytes = 0;
  ExitStatus ended;
  for (;; Doze()) {
    Reap();
    const std::optional<int> status = programs.at(pid_);
    ended.wall = Clock::now() - start;
    if (const auto bytes = timeout_ ? mailbox_.JournalBytes() : 0; bytes != journal_bytes) {
      journal_bytes = bytes;
      last_progress = Clock::now();
    }
    if (interrupted == 0 && status && !IsStillTracing()) {
      ended.kind = WIFEXITED(*status) ? ExitStatus::Kind::kExited : ExitStatus::Kind::kSignalled;
      ended.code = WIFEXITED(*status) ? WEXITSTATUS(*status) : WTERMSIG(*status);
      ended.left_running = CountLasting();
      // One of them may have started CUDA in the meantime.
      if (ended.left_running == 0 || !IsStillTracing()) break;
    }
    if (interrupted != 0 || (timeout_ && Clock::now() - last_progress > *timeout_)) {
      ended.kind = interrupted != 0 ? ExitStatus::Kind::kInterrupted : ExitStatus::Kind::kTimedOut;
      if (ended.kind == ExitStatus::Kind::kTimedOut)
        ended.stall = status ? "Let it run to its end." : DescribeStall(Family());
      EndAll();
      break;
    }
  }
  is_over_ = true;
  return ended;
}

}  // namespace kernelgate::internal
