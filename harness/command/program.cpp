#include "command/program.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <set>
#include <sstream>

#include "base/text.hpp"
#include "command/tools.hpp"
#include "kernelgate/error.hpp"
#include "trace/kernel_names.hpp"

namespace kernelgate::internal {
namespace {

namespace fs = std::filesystem;

bool IsExecutable(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

std::string FirstLine(const fs::path& path) {
  std::array<char, 256> line{};
  std::ifstream(path, std::ios::binary).get(line.data(), line.size());
  return line.data();
}

fs::path SearchPath(const std::string& program) {
  const char* const path = std::getenv("PATH");
  std::istringstream folders(path != nullptr ? path : "/usr/bin:/bin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    fs::path candidate = fs::path(folder.empty() ? "." : folder) / program;
    if (IsExecutable(candidate)) return candidate;
  }
  std::error_code ignored;
  if (IsExecutable(program)) {
    throw Error(
        fmt::format("'{0}' is not on PATH. To run the one in this folder, write ./{0}.", program));
  }
  if (fs::exists(program, ignored)) return program;
  throw Error(fmt::format("There is no program '{}' on PATH. Give its path.", program));
}

}  // namespace

void RefuseSource(const std::string& program) {
  constexpr std::array kSources = {".cu", ".cuh", ".cpp", ".cc",  ".cxx", ".c",
                                   ".h",  ".hpp", ".ptx", ".f90", ".cuf"};
  if (std::count(kSources.begin(), kSources.end(), Lower(fs::path(program).extension().string())) >
      0) {
    throw Error(fmt::format(
        "'{0}': this is source; build it and pass the executable, as in: nvcc {0} -o app && "
        "kernelgate run -- ./app",
        program));
  }
}

fs::path FindProgram(const std::string& program) {
  fs::path path = program.find('/') == std::string::npos ? SearchPath(program) : fs::path(program);
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (error) {
    throw Error(fmt::format("Cannot run '{}': {}. Check the path, and that it has been built.",
                            program, error.message()));
  }
  if (fs::is_directory(status)) {
    throw Error(fmt::format("'{}' is a folder. Name the executable in it.", program));
  }
  if (!IsExecutable(path)) {
    throw Error(fmt::format("'{}' is not executable. {}", program,
                            Lower(path.extension().string()) == ".py"
                                ? "Run it as: kernelgate run -- python3 " + program
                                : "If it is a program, allow that with chmod +x."));
  }
  return path;
}

bool IsExecutableElf(const fs::path& file) {
  std::error_code ignored;
  return fs::is_regular_file(file, ignored) && access(file.c_str(), X_OK) == 0 &&
         StartsWith(FirstLine(file), "\177ELF");
}

std::string ExplainExecError(const fs::path& program, int error) {
  const std::string line = FirstLine(program);
  if (StartsWith(line, "#!") && line.back() == '\r') {
    return fmt::format("The script '{}' has Windows line endings. Save it with LF ones.",
                       program.string());
  }
  if (error == ENOENT) {
    return fmt::format(
        "The interpreter of '{}' is missing{}. Install it, or build for this system.",
        program.string(), StartsWith(line, "#!") ? ": " + line.substr(2) : "");
  }
  if (error == ENOEXEC) {
    return fmt::format(
        "'{}' is no executable for this machine. Pass a linked program built for it, or start a "
        "script with a line such as #!/bin/sh.",
        program.string());
  }
  return fmt::format("Cannot run '{}': {}. Check that it runs without kernelgate.",
                     program.string(), std::strerror(error));
}

std::set<fs::path> LibrariesOf(const fs::path& program, const fs::path& folder) {
  std::set<fs::path> files;
  std::istringstream lines(
      OutputOf({"sh", "-c", R"(cd "$0" && exec ldd "$1")", folder, fs::absolute(program)}));
  for (std::string line; std::getline(lines, line);) {
    const std::size_t start = line.find(" => ");
    const std::size_t end = line.rfind(" (0x");
    if (start < end && end != std::string::npos)
      files.insert(fs::weakly_canonical(folder / line.substr(start + 4, end - start - 4)));
  }
  return files;
}

std::optional<LoaderProblem> FindLoaderProblem(const fs::path& program) {
  if (!StartsWith(FirstLine(program), "\177ELF")) return std::nullopt;
  std::set<std::string> libraries;
  std::set<std::string> symbols;
  std::istringstream lines(OutputOf({"ldd", "-r", fs::absolute(program)}));
  for (std::string text; std::getline(lines, text);) {
    const std::string_view line = Trim(text);
    constexpr std::string_view kUndefined = "undefined symbol: ";
    if (const auto arrow = line.find(" => not found"); arrow != std::string_view::npos) {
      libraries.emplace(line.substr(0, arrow));
    } else if (const auto version = line.find("version `"); version != std::string_view::npos) {
      symbols.emplace(line.substr(version, line.find('\'', version) + 1 - version));
    } else if (StartsWith(line, kUndefined) && symbols.size() < 5) {
      const std::string_view rest = line.substr(kUndefined.size());
      symbols.emplace(InternKernelName(rest.substr(0, rest.find_first_of(",\t "))));
    }
  }
  if (!libraries.empty()) {
    return LoaderProblem{
        fmt::format(
            "A shared library is missing: {}. Install it, or add its folder to LD_LIBRARY_PATH.",
            fmt::join(libraries, ", ")),
        libraries == std::set<std::string>{"libcuda.so.1"}};
  }
  if (symbols.empty()) return std::nullopt;
  return LoaderProblem{fmt::format(
      "A symbol is missing from the shared libraries: {}. Put those that the program was built "
      "with first on LD_LIBRARY_PATH, or build it again.",
      fmt::join(symbols, ", "))};
}

}  // namespace kernelgate::internal
