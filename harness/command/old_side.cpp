#include "command/old_side.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdlib>
#include <sstream>

#include "base/files.hpp"
#include "base/text.hpp"
#include "command/program.hpp"

namespace kernelgate::internal {
namespace {

namespace fs = std::filesystem;

bool IsEnvironment(const fs::path& folder) {
  return fs::exists(folder / "pyvenv.cfg") || fs::exists(folder / "conda-meta");
}

// `ours` first, then what the variable holds.
std::string Prepended(const std::string& ours, const char* variable) {
  const char* const rest = std::getenv(variable);
  return rest != nullptr && *rest != '\0' ? fmt::format("{}:{}", ours, rest) : ours;
}

// The tops of the new and old checkouts, where we are in the same subfolder of each.
std::pair<fs::path, fs::path> Tops(const fs::path& here, const fs::path& there) {
  fs::path old_top = there;
  for (fs::path top = here; top.has_relative_path(); top = top.parent_path()) {
    if (fs::exists(top / ".git")) return {top, old_top};
    if (top.filename() != old_top.filename()) break;
    old_top = old_top.parent_path();
  }
  return {here, there};
}

// Folders of the new checkout give way to those that the old one has in their place.
std::string Redirected(const std::string& list, const fs::path& new_top, const fs::path& old_top) {
  std::vector<std::string> folders;
  std::istringstream entries(list);
  for (std::string entry; std::getline(entries, entry, ':');) {
    std::error_code ignored;
    const fs::path own = old_top / fs::weakly_canonical(entry, ignored).lexically_relative(new_top);
    const bool is_of_new =
        StartsWith(entry, "/") && IsAtOrBelow(entry, new_top) && !IsAtOrBelow(entry, old_top);
    if (is_of_new && fs::exists(own, ignored)) folders.push_back(own);
    folders.push_back(entry);
  }
  return fmt::to_string(fmt::join(folders, ":"));
}

void RunInEnvironment(const fs::path& folder, RunRequest& old) {
  old.command[0] = folder / "bin" / fs::path(old.command[0]).filename();
  old.variables["PATH"] = Prepended(folder / "bin", "PATH");
  old.variables["KERNELGATE_OLD_ENVIRONMENT"] = folder;
}

void RunInCheckout(const fs::path& folder, RunRequest& old) {
  const fs::path here = fs::current_path();
  if (fs::equivalent(folder, here))
    throw Error("--against names the current folder. Give it a checkout of the old code.");
  const fs::path program = old.command[0];
  if (!IsPython(program)) {
    if (program.is_absolute() || !program.has_parent_path()) {
      throw Error(fmt::format(
          "With a checkout for --against, both sides would run the same '{}'. Give the program as "
          "a relative path, or give --against the old program itself.",
          program.string()));
    }
    old.command[0] = folder / program;
  } else {
    // The checkout may have an environment of its own, in the same place.
    const bool has_own = program.has_parent_path() && fs::exists(folder / program);
    old.command[0] = has_own ? folder / program : fs::absolute(FindProgram(program));
  }
  const auto [new_top, old_top] = Tops(here, folder);
  old.variables["PYTHONPATH"] =
      Prepended(fmt::format("{0}:{0}/src", old_top.string()), "PYTHONPATH");
  old.variables["KERNELGATE_NEW_CHECKOUT"] = new_top;
  old.variables["KERNELGATE_OLD_CHECKOUT"] = old_top;
  if (const char* const libraries = std::getenv("LD_LIBRARY_PATH"))
    old.variables["LD_LIBRARY_PATH"] = Redirected(libraries, new_top, old_top);
  old.folder = folder;
  old.variables["PWD"] = folder;
}

}  // namespace

bool IsPython(const fs::path& program) {
  const std::string name = program.filename();
  return StartsWith(name, "python") || StartsWith(name, "pypy") || StartsWith(name, "pytest") ||
         name == "py.test";
}

// The new code must not stand in for the old, or the two would always be the same. With the
// KERNELGATE_ variables here, the Python package checks where its modules came from.
RunRequest OldSide(RunRequest request, const fs::path& against) {
  request.is_reference = true;
  std::error_code ignored;
  if (!fs::is_directory(against, ignored)) {
    request.command[0] = against;
  } else if (IsEnvironment(against)) {
    RunInEnvironment(fs::absolute(against), request);
  } else {
    RunInCheckout(fs::canonical(against), request);
  }
  return request;
}

}  // namespace kernelgate::internal
