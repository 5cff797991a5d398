#include "tests/support/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <system_error>
#include <thread>

#include "base/files.hpp"
#include "base/text.hpp"

namespace kernelgate::internal {
namespace {

bool IsSetting(std::string_view variable) {
  return StartsWith(variable, "KERNELGATE_") && !StartsWith(variable, "KERNELGATE_CUPTI=");
}

std::vector<std::string> Environment() {
  std::vector<std::string> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    variables.emplace_back(*variable);
  }
  return variables;
}

std::string NameOf(const std::string& variable) { return variable.substr(0, variable.find('=')); }

std::vector<char*> Pointers(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
  return pointers;
}

}  // namespace

TempFolder::TempFolder() {
  std::string path = std::filesystem::temp_directory_path() / "kernelgate test XXXXXX";
  if (mkdtemp(path.data()) == nullptr) throw std::system_error(errno, std::generic_category());
  path_ = path;
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TempFolder::Write(const std::string& name, const std::string& text) const {
  std::ofstream(*this / name, std::ios::binary) << text;
  return *this / name;
}

std::string Exited::all() const {
  std::string text = out + err;
  for (auto at = text.find('\n'); at != std::string::npos; at = text.find('\n', at + 1)) {
    const std::size_t indent = text.find_first_not_of(' ', at + 1) - at - 1;
    if (indent == 8 || indent == 12) text.replace(at, indent + 1, " ");
  }
  return text;
}

std::ostream& operator<<(std::ostream& out, const Exited& exited) {
  return out << "exit code " << exited.code << '\n' << exited.all();
}

Child::Child(const std::vector<std::string>& command, const std::vector<std::string>& variables) {
  std::vector<std::string> words = command;
  std::vector<std::string> environment = variables;
  for (const std::string& variable : Environment()) {
    bool replaced = IsSetting(variable);
    for (const std::string& ours : variables)
      replaced = replaced || NameOf(ours) == NameOf(variable);
    if (!replaced) environment.push_back(variable);
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, 0, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, 1, folder_.Write("out", "").c_str(), O_WRONLY, 0);
  posix_spawn_file_actions_addopen(&actions, 2, folder_.Write("err", "").c_str(), O_WRONLY, 0);
  // A shell has the tests ignore Ctrl-C when it runs them in the background.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
  const int error = posix_spawnp(&pid_, words[0].c_str(), &actions, &attributes,
                                 Pointers(words).data(), Pointers(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), words[0]);
}

Child::~Child() {
  if (pid_ == 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

bool Child::WaitForOutput(const std::string& text) const {
  for (int tries = 0; tries < 6000; ++tries) {
    if (ReadFile(folder_ / "out").find(text) != std::string::npos) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return false;
}

void Child::Signal(int signal) const { kill(pid_, signal); }

Exited Child::Wait() {
  int status = 0;
  waitpid(pid_, &status, 0);
  pid_ = 0;
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          ReadFile(folder_ / "out"), ReadFile(folder_ / "err")};
}

void ClearSettings() {
  for (const std::string& variable : Environment()) {
    if (IsSetting(variable)) unsetenv(NameOf(variable).c_str());
  }
}

}  // namespace kernelgate::internal
