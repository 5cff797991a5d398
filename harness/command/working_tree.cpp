#include "command/working_tree.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <regex>
#include <set>
#include <sstream>

#include "base/files.hpp"
#include "command/git.hpp"
#include "command/program.hpp"

namespace kernelgate::internal {
namespace {

namespace fs = std::filesystem;

// The earliest of all for a file that is missing.
fs::file_time_type DateOf(const fs::path& file) {
  std::error_code ignored;
  return fs::last_write_time(file, ignored);
}

std::vector<fs::path> ListFiles(const fs::path& folder, std::vector<std::string> options) {
  options.insert(options.begin(), {"ls-files", "-z"});
  std::istringstream names(Git(folder, options));
  std::vector<fs::path> files;
  for (std::string name; std::getline(names, name, '\0');) files.push_back(folder / name);
  return files;
}

bool IsCompiled(const fs::path& file) {
  static const std::set<fs::path> kExtensions = {".o", ".cubin", ".fatbin", ".ptx"};
  return kExtensions.count(file.extension()) > 0 || IsExecutableElf(file);
}

// CMake and Ninja follow headers and flags, which a Makefile written by hand often does not.
bool IsInGeneratedBuild(fs::path folder) {
  for (; folder.has_relative_path(); folder = folder.parent_path()) {
    if (fs::exists(folder / "CMakeCache.txt") || fs::exists(folder / "build.ninja")) return true;
  }
  return false;
}

// The untracked ones, in the folders where the clean build has any.
std::set<fs::path> CompiledFiles(const fs::path& program, const BuiltCommit& old) {
  std::set<fs::path> folders = {program.parent_path()};
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(old.top())) {
    if (IsCompiled(entry))
      folders.insert(fs::weakly_canonical(
          old.users_top() / entry.path().parent_path().lexically_relative(old.top())));
  }
  std::set<fs::path> files;
  for (const fs::path& folder : folders) {
    if (!fs::is_directory(folder) || !IsAtOrBelow(folder, old.users_top()) ||
        IsInGeneratedBuild(folder))
      continue;
    for (const fs::path& file : ListFiles(folder, {"--others", ":(glob)*"})) {
      if (fs::is_regular_file(fs::symlink_status(file)) && (file == program || IsCompiled(file)))
        files.insert(file);
    }
  }
  return files;
}

// When the inputs of the working tree's build last changed.
class Inputs {
 public:
  explicit Inputs(const fs::path& top) {
    static const std::regex kRecipe(R"(.*\.mk|(GNUm|[Mm])akefile|setup\.py)");
    static const std::regex kSource(R"(.*\.(cuh?|[ch](pp|xx)?|cc|hh|inl|inc))");
    for (const auto& files : {ListFiles(top, {"--recurse-submodules"}),
                              ListFiles(top, {"--others", "--exclude-standard"})}) {
      for (const fs::path& file : files) {
        const std::string name = file.filename();
        if (std::regex_match(name, kRecipe)) recipes_ = std::max(recipes_, DateOf(file));
        if (std::regex_match(name, kSource)) sources_ = std::max(sources_, DateOf(file));
      }
    }
  }

  bool AreNewerThan(const fs::path& file) const {
    const bool follows_headers = fs::exists(fs::path(file).replace_extension(".d"));
    return recipes_ > DateOf(file) || (sources_ > DateOf(file) && !follows_headers);
  }

 private:
  fs::file_time_type recipes_ = fs::file_time_type::min();
  fs::file_time_type sources_ = fs::file_time_type::min();
};

// Has a build make files again, without deleting any: those that it leaves get their dates back.
class Backdated {
 public:
  Backdated() = default;
  Backdated(const Backdated&) = delete;
  Backdated& operator=(const Backdated&) = delete;
  ~Backdated() {
    std::error_code ignored;
    for (const auto& [file, dates] : dates_) {
      if (!WasRemade(file)) fs::last_write_time(file, dates.real, ignored);
    }
  }

  void Add(const fs::path& file) {
    constexpr std::chrono::hours kTenYears(10 * 365 * 24);
    const fs::file_time_type real = DateOf(file);
    std::error_code error;
    fs::last_write_time(file, real - kTenYears, error);
    if (error)
      throw Error(fmt::format("'{}' may be out of date, and cannot be made again: {}. Delete it.",
                              file.string(), error.message()));
    dates_[file] = {real, DateOf(file)};
  }

  bool WasRemade(const fs::path& file) const { return DateOf(file) != dates_.at(file).given; }

 private:
  struct Dates {
    fs::file_time_type real;
    fs::file_time_type given;
  };

  std::map<fs::path, Dates> dates_;
};

}  // namespace

void BuildWorkingTree(const std::string& build, const fs::path& program, const BuiltCommit& old) {
  const FileLock against_other_gates(old.users_top());
  const fs::path target = fs::weakly_canonical(fs::absolute(program));
  // What was compiled after this mark may have had other flags than the old side.
  const fs::path last_build = old.top().parent_path() / "working-tree-built";
  const Inputs inputs(old.users_top());
  Backdated backdated;
  std::vector<fs::path> stale_targets;  // For `code`, the target may be a folder.
  for (const fs::path& file : CompiledFiles(target, old)) {
    const bool is_stale = inputs.AreNewerThan(file);
    if (is_stale || DateOf(file) > DateOf(last_build)) backdated.Add(file);
    if (is_stale && IsAtOrBelow(file, target)) stale_targets.push_back(file);
  }
  Build(".", build, "the working tree");
  WriteAtomically(last_build, build);
  const auto was_remade = [&](const fs::path& file) { return backdated.WasRemade(file); };
  if (stale_targets.empty() || std::any_of(stale_targets.begin(), stale_targets.end(), was_remade))
    return;
  throw Error(
      fmt::format("'{}' is older than a source, and --build did not make it again. Delete it, or "
                  "build from clean, as with make -B.",
                  program.string()));
}

}  // namespace kernelgate::internal
