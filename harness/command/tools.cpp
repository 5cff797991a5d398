#include "command/tools.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "kernelgate/error.hpp"

namespace kernelgate::internal {

PrivateFolder::PrivateFolder() {
  const char* const parent = std::getenv("TMPDIR");
  std::string path =
      std::filesystem::absolute(parent != nullptr && *parent != '\0' ? parent : "/tmp") /
      "kernelgate-XXXXXX";
  if (mkdtemp(path.data()) == nullptr) {
    throw Error(fmt::format("Cannot create '{}': {}. Set TMPDIR to a writable folder.", path,
                            std::strerror(errno)));
  }
  path_ = path;
}

PrivateFolder::~PrivateFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

ToolRun RunTool(std::vector<std::string> command) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return {false, std::strerror(errno)};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
  std::vector<char*> words(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i) words[i] = command[i].data();
  pid_t pid = 0;
  const int error =
      posix_spawnp(&pid, command[0].c_str(), &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  ToolRun run = {false, error != 0 ? std::strerror(error) : ""};
  std::array<char, 1 << 16> chunk{};
  for (ssize_t size = 0;
       (size = TEMP_FAILURE_RETRY(read(ends[0], chunk.data(), chunk.size()))) > 0;)
    run.output.append(chunk.data(), static_cast<std::size_t>(size));
  close(ends[0]);
  int status = 0;
  run.succeeded = error == 0 && TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid && status == 0;
  return run;
}

}  // namespace kernelgate::internal
