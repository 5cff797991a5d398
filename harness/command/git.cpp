#include "command/git.hpp"

#include <fmt/format.h>

#include <sstream>

#include "base/text.hpp"
#include "command/tools.hpp"

namespace kernelgate::internal {

// A hook sets the first three variables, which would point git at the user's index. Its warnings
// are wanted only with a failure.
std::string Git(const std::filesystem::path& folder, const std::vector<std::string>& arguments) {
  std::vector<std::string> command = {"sh", "-c",
                                      R"(unset GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE; export TZ=UTC
         { said=$(git --no-optional-locks -c core.hooksPath=/dev/null -C "$0" "$@" 2>&1 >&3); } 3>&1 ||
           { printf %s "$said"; exit 1; })",
                                      folder};
  command.insert(command.end(), arguments.begin(), arguments.end());
  ToolRun run = RunTool(command);
  if (!run.succeeded)
    throw Error(fmt::format("git {} failed: {}. Mend that, and run it again.", arguments[0],
                            Trim(run.output)));
  if (!run.output.empty() && run.output.back() == '\n') run.output.pop_back();
  return run.output;
}

Commit FindCommit(const std::string& ref) {
  const bool is_shallow = Git(".", {"rev-parse", "--is-shallow-repository"}) == "true";
  try {
    std::istringstream words(Git(".", {"log", "-1", "--no-show-signature", "--format=%H %cd",
                                       "--date=format-local:%Y-%m-%dT%H:%M:%S+00:00",
                                       "--end-of-options", ref + "^{commit}", "--"}));
    Commit commit;
    words >> commit.id >> commit.date;
    return commit;
  } catch (const Error&) {
    throw Error(fmt::format(
        "There is no commit '{}' here. {}", ref,
        is_shallow ? "The clone is shallow, so run: git fetch --unshallow origin "
                     "'+refs/heads/*:refs/remotes/origin/*'. A branch is then origin/NAME."
                   : "Check its spelling, or fetch it. A branch that is not checked out may be "
                     "origin/NAME."));
  }
}

Commit CurrentCommit() {
  try {
    Commit commit = FindCommit("HEAD");
    commit.is_dirty = !Git(".", {"status", "--porcelain", "--untracked-files=no"}).empty();
    return commit;
  } catch (const Error&) {
    return {};
  }
}

std::string DescribeCommit(const std::string& id) {
  return Git(".", {"log", "-1", "--no-show-signature", R"(--format=%h "%s")", id, "--"});
}

}  // namespace kernelgate::internal
