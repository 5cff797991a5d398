#include "command/working_tree.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <regex>
#include <set>
#include <sstream>

#include "base/files.hpp"
#include "base/text.hpp"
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
  static const std::set<fs::path> kExtensions = {".o", ".a", ".cubin", ".fatbin", ".ptx"};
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

// The sources and Makefiles of the working tree, outside the folders that git ignores.
class Inputs {
 public:
  explicit Inputs(const fs::path& top) {
    static const std::regex kRecipe(R"(.*\.ma?ke?|(GNUm|[Mm])akefile.*|setup\.py)");
    static const std::regex kSource(R"(.*\.(cuh?|[ch](pp|xx)?|cc|hh|inl|inc))");
    for (const auto& files :
         {ListFiles(top, {"--recurse-submodules"}),
          ListFiles(top, {"--others", "--exclude-standard"}),
          ListFiles(top, {"--others", "--exclude-standard", "--ignored", "--directory"})}) {
      for (const fs::path& file : files) {
        const std::string name = file.filename();
        const bool is_recipe = std::regex_match(name, kRecipe);
        if (is_recipe || std::regex_match(name, kSource))
          by_change_.emplace(TimeOfChange(file), Input{name, is_recipe});
      }
    }
  }

  // Without a list of its dependencies, a file may depend on any of them.
  bool AreNewerThan(const fs::path& file) const {
    const fs::path list = fs::path(file).replace_extension(".d");
    const bool has_list = fs::is_regular_file(list);
    const std::string listed = has_list ? ReadFile(list) : "";
    return std::any_of(
        by_change_.upper_bound(TimeOfWrite(file)), by_change_.end(), [&](auto& entry) {
          return entry.second.is_recipe || !has_list || Has(listed, entry.second.name);
        });
  }

 private:
  struct Input {
    std::string name;
    bool is_recipe;
  };

  std::multimap<std::chrono::nanoseconds, Input> by_change_;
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
  std::vector<fs::path> required;
  for (const fs::path& file : CompiledFiles(target, old)) {
    const bool is_stale = inputs.AreNewerThan(file);
    if (is_stale || DateOf(file) > DateOf(last_build)) backdated.Add(file);
    // Libraries and tools may have been downloaded. For `code`, the target may be a folder.
    if (is_stale && (file.extension() == ".o" || IsAtOrBelow(file, target)) &&
        fs::exists(old.top() / file.lexically_relative(old.users_top())))
      required.push_back(file);
  }
  Build(".", build, "the working tree");
  WriteAtomically(last_build, build);
  for (const fs::path& file : required) {
    if (backdated.WasRemade(file)) continue;
    throw Error(
        fmt::format("'{}' is older than a source, and --build did not make it again. Delete it, or "
                    "build from clean, as with make -B.",
                    fs::relative(file).string()));
  }
}

}  // namespace kernelgate::internal
