#include "command/descendants.hpp"

#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <optional>
#include <sstream>

namespace kernelgate::internal {
namespace {

namespace fs = std::filesystem;

struct Status {
  char state = 'Z';
  pid_t parent = 0;
};

fs::path FolderOf(pid_t pid) { return fs::path("/proc") / std::to_string(pid); }

Status StatusOf(pid_t pid) {
  std::string line;
  std::getline(std::ifstream(FolderOf(pid) / "stat"), line, '\0');
  Status status;
  // The name before these two may hold anything.
  std::istringstream(line.substr(line.rfind(')') + 1)) >> status.state >> status.parent;
  return status;
}

// Nothing where the system does not say, as in some sandboxes.
std::optional<bool> ReadsOurInput(pid_t pid) {
  std::string call;
  int file = -1;
  if (!(std::ifstream(FolderOf(pid) / "syscall") >> call >> std::hex >> file) && call.empty()) {
    return std::nullopt;
  }
  std::error_code ignored;
  return call == std::to_string(SYS_read) &&
         fs::read_symlink(FolderOf(pid) / "fd" / std::to_string(file), ignored) ==
             fs::read_symlink("/proc/self/fd/0", ignored);
}

}  // namespace

std::vector<pid_t> Descendants(const std::set<pid_t>& except) {
  std::multimap<pid_t, pid_t> children;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc", ignored)) {
    const pid_t pid = std::atoi(entry.path().filename().c_str());
    const Status status = pid > 0 ? StatusOf(pid) : Status();
    if (status.state != 'Z' && except.count(pid) == 0) children.emplace(status.parent, pid);
  }
  std::vector<pid_t> family = {getpid()};
  for (std::size_t i = 0; i < family.size(); ++i) {
    const auto [first, last] = children.equal_range(family[i]);
    for (auto child = first; child != last; ++child) family.push_back(child->second);
  }
  return {family.begin() + 1, family.end()};
}

std::string DescribeStall(const std::vector<pid_t>& processes) {
  pollfd input{STDIN_FILENO, POLLIN, 0};
  const bool input_would_block = poll(&input, 1, 0) == 0;
  bool reads = false;
  bool may_read = false;
  bool runs = false;
  for (const pid_t pid : processes) {
    const std::optional<bool> known = ReadsOurInput(pid);
    reads = reads || known.value_or(false);
    may_read = may_read || (!known && input_would_block);
    runs = runs || StatusOf(pid).state == 'R';
  }
  if (reads || (may_read && !runs)) {
    return "It seems to wait on standard input. Give it its input, or add </dev/null.";
  }
  return std::string(runs ? "It was busy, on the CPU or waiting for a kernel" : "It was asleep") +
         ", so it hangs or is only slow. Allow more time, or look at it in a debugger.";
}

}  // namespace kernelgate::internal
