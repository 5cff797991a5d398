#include "command/built_commit.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <map>
#include <regex>
#include <sstream>

#include "base/files.hpp"
#include "base/text.hpp"
#include "command/git.hpp"
#include "command/program.hpp"
#include "command/supervisor.hpp"
#include "command/tools.hpp"
#include "formats/terminal.hpp"

namespace kernelgate::internal {
namespace {

namespace fs = std::filesystem;
using OpenFile = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

// Any variable may change a build, except those that only tell terminals and jobs apart.
std::string EnvironmentOfBuilds() {
  static const std::regex kOfNoBuild(
      "(_|OLDPWD|SHLVL|DISPLAY|(KERNELGATE|SSH|TERM|TMUX|CI|GITHUB|GITLAB|RUNNER|ACTIONS)(_.*)?)");
  std::set<std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string variable = *entry;
    if (!std::regex_match(variable.substr(0, variable.find('=')), kOfNoBuild))
      variables.insert(variable);
  }
  return fmt::to_string(fmt::join(variables, "\n"));
}

// Opening it also dates it. Null where the lock cannot be had at once.
OpenFile LockUse(const fs::path& place, int kind) {
  OpenFile file(std::fopen((place / "in-use").c_str(), kind == LOCK_SH ? "w+e" : "a+e"),
                std::fclose);
  if (file && flock(fileno(file.get()), kind | LOCK_NB) != 0) file.reset();
  return file;
}

void RemoveTree(const fs::path& place) {
  try {
    if (fs::exists(place / "tree/.git"))
      Git(place / "tree", {"worktree", "remove", "--force", "--force", place / "tree"});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): its repository may be gone.
  }
  std::error_code ignored;
  fs::remove_all(place / "tree", ignored);
}

void RemoveOldBuilds(const fs::path& builds) {
  constexpr std::size_t kMostBuilds = 8;
  std::multimap<fs::file_time_type, fs::path, std::greater<>> newest_first;
  std::error_code ignored;
  for (const fs::directory_entry& place : fs::directory_iterator(builds))
    newest_first.emplace(fs::last_write_time(place.path() / "in-use", ignored), place.path());
  std::size_t count = 0;
  for (const auto& [time, place] : newest_first) {
    if (++count <= kMostBuilds || !LockUse(place, LOCK_EX)) continue;
    RemoveTree(place);
    fs::remove_all(place, ignored);
  }
}

// Submodules come from the user's own copies, so nothing is fetched or configured.
void CheckOut(const fs::path& repository, const std::string& id, const fs::path& tree) {
  Git(repository, {"worktree", "add", "--quiet", "--force", "--detach", tree, id});
  std::istringstream entries(Git(tree, {"ls-files", "--stage", "-z"}));
  for (std::string entry; std::getline(entries, entry, '\0');) {
    constexpr std::string_view kSubmodule = "160000 ";
    if (!StartsWith(entry, kSubmodule)) continue;
    const std::string path = entry.substr(entry.find('\t') + 1);
    const std::string commit =
        entry.substr(kSubmodule.size(), entry.find(' ', kSubmodule.size()) - kSubmodule.size());
    if (!fs::exists(repository / path / ".git")) {
      PrintLine(fmt::format("The submodule {} stays empty, as your checkout lacks it.", path),
                std::cerr);
      continue;
    }
    try {
      Git(repository / path, {"cat-file", "-e", commit});
    } catch (const Error&) {
      throw Error(fmt::format(
          "The submodule {0} lacks the old side's commit. Run: git -C '{0}' fetch origin {1}",
          (repository / path).string(), commit));
    }
    CheckOut(repository / path, commit, tree / path);
  }
}

// Whether the text has a path at or below `users` that the checkout has too, below `own`.
bool NamesUsersFile(const std::string& text, const fs::path& users, const fs::path& own) {
  if (!users.is_absolute() || !users.has_relative_path()) return false;
  const std::string& start = users.native();
  for (auto at = text.find(start); at != std::string::npos; at = text.find(start, at + 1)) {
    const std::size_t end = at + start.size();
    const std::string rest = text.substr(end, text.find_first_of(" :;,'\"", end) - end);
    if (rest.empty() || (rest[0] == '/' && fs::exists(own.native() + rest))) return true;
  }
  return false;
}

}  // namespace

fs::path FolderOfBuilds() {
  for (const auto& [variable, below] :
       {std::pair("XDG_CACHE_HOME", ""), std::pair("HOME", ".cache")}) {
    const char* const value = std::getenv(variable);
    if (value == nullptr || *value == '\0') continue;
    const fs::path folder = fs::absolute(value) / below / "kernelgate/builds";
    std::error_code error;
    fs::create_directories(folder, error);
    if (!error) return fs::canonical(folder);
  }
  throw Error("There is no folder to build a commit in. Set XDG_CACHE_HOME to a writable one.");
}

void Build(const fs::path& folder, const std::string& command, const std::string& what) {
  constexpr std::size_t kMostBytes = 3000;
  PrintLine("Building " + what, std::cerr);
  const ToolRun run = RunTool(
      {"sh", "-c",
       R"(unset GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE; cd "$0" && exec sh -c "$1" </dev/null)",
       folder, command});
  if (WasInterrupted()) throw Error("The build was interrupted. Run the command again.");
  if (run.succeeded) return;
  std::cerr << run.output.substr(run.output.size() - std::min(run.output.size(), kMostBytes))
            << '\n';
  throw BuildError(
      fmt::format("The build of {} failed, as it says above. Run it in '{}' to see more.", what,
                  folder.string()));
}

BuiltCommit::BuiltCommit(const std::string& id, const std::optional<std::string>& build)
    : users_top_(Git(".", {"rev-parse", "--show-toplevel"})) {
  const fs::path builds = FolderOfBuilds();
  const std::string key =
      fs::current_path().string() + '\0' + (build ? *build + EnvironmentOfBuilds() : "");
  const fs::path place = builds / fmt::format("{}-{:016x}", id.substr(0, 12), StableHash(key));
  top_ = place / "tree";
  folder_ = top_ / Git(".", {"rev-parse", "--show-prefix"});
  {
    const FileLock of_all(builds);
    fs::create_directories(place);
    in_use_ = LockUse(place, LOCK_SH);
    if (!in_use_)
      throw Error(
          fmt::format("Cannot lock '{}'. Set XDG_CACHE_HOME to a local folder.", place.string()));
    RemoveOldBuilds(builds);
  }
  const FileLock of_this(place);
  // Without the mark, a build failed or was interrupted. A new clone knows nothing of the worktree.
  try {
    if (fs::exists(place / "built") && Git(top_, {"rev-parse", "HEAD"}) == id) return;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is made again.
  }
  fs::remove(place / "built");
  RemoveTree(place);
  CheckOut(users_top_, id, top_);
  if (!fs::is_directory(folder_))
    throw BuildError(fmt::format("{} lacks the current folder. Run this from one that it has.",
                                 DescribeCommit(id)));
  if (build) {
    RequireOwnSources(*build);
    Build(folder_, *build, DescribeCommit(id));
    was_just_built_ = true;
  }
  WriteAtomically(place / "built", id);
}

void BuiltCommit::RequireOwnSources(const std::string& build) const {
  static const std::regex kOfCompilers(
      "(CPATH|[A-Z_]*_INCLUDE_PATH|LIBRARY_PATH|CMAKE_PREFIX_PATH|[A-Z_]*FLAGS)=");
  std::map<std::string, std::string> texts = {{"--build", build}};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (std::cmatch name;
        std::regex_search(*entry, name, kOfCompilers, std::regex_constants::match_continuous))
      texts[name.str(1)] = *entry;
  }
  const char* const here = std::getenv("PWD");  // It may lead through a link.
  for (const auto& [source, text] : texts) {
    if (!NamesUsersFile(text, users_top_, top_) &&
        (here == nullptr || !IsAtOrBelow(here, users_top_) || !NamesUsersFile(text, here, folder_)))
      continue;
    throw Error(
        fmt::format("{} names the working tree, so the old side would be built from it. Use "
                    "relative paths, or quote $PWD in --build so that each side expands it.",
                    source));
  }
}

void BuiltCommit::RefuseUsersCopy(const fs::path& file) const {
  std::error_code ignored;
  if (file.is_absolute() && IsAtOrBelow(file, users_top_) &&
      fs::is_regular_file(top_ / file.lexically_relative(users_top_), ignored))
    throw Error(
        fmt::format("Both sides would use the working tree's '{}'. Give it as a relative path.",
                    file.string()));
}

fs::path BuiltCommit::Counterpart(const fs::path& file) const {
  if (file.is_absolute())
    throw Error(fmt::format("Both sides would be the same '{}'. Give it as a relative path.",
                            file.string()));
  const fs::path own = folder_ / file;
  if (!fs::exists(own)) {
    throw BuildError(fmt::format(
        "There is no '{}' in '{}'. Give --build a command that makes it, by relative paths.",
        file.string(), folder_.string()));
  }
  if (!IsAtOrBelow(fs::canonical(own), top_.parent_path()))
    throw Error(
        fmt::format("'{}' leads out of the checkout, so both sides would be the same. Build into a "
                    "folder within it.",
                    file.string()));
  for (const fs::path& loaded : LibrariesOf(own, folder_)) {
    if (IsAtOrBelow(loaded, top_.parent_path())) continue;
    if (IsAtOrBelow(loaded, users_top_) &&
        fs::exists(top_ / loaded.lexically_relative(users_top_))) {
      throw Error(
          fmt::format("The old side would load the working tree's {}. Take its folder out of "
                      "LD_LIBRARY_PATH, or name it there by a relative path.",
                      loaded.string()));
    }
    if (was_just_built_ && TimeOfChange(loaded) >= TimeOfChange(top_ / ".git")) {
      fs::remove(top_.parent_path() / "built");  // A kept build would escape this check.
      throw Error(
          fmt::format("The build writes {}, which both sides would load. Build and install within "
                      "the checkout, by relative paths.",
                      loaded.string()));
    }
  }
  return own;
}

}  // namespace kernelgate::internal
