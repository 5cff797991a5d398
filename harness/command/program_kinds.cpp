#include "command/program_kinds.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>

#include "base/text.hpp"

namespace kernelgate::internal {

bool IsInterpreter(std::string file_name) {
  constexpr std::array kInterpreters = {"python", "pypy", "sh",   "bash", "dash",    "zsh",
                                        "julia",  "node", "perl", "ruby", "Rscript", "lua"};
  file_name.erase(file_name.find_last_not_of("0123456789.") + 1);
  return std::count(kInterpreters.begin(), kInterpreters.end(), file_name) > 0;
}

std::optional<std::string> ScriptOf(const std::vector<std::string>& command) {
  const std::string program = std::filesystem::path(command.at(0)).filename();
  if (!IsInterpreter(program)) return std::nullopt;
  const bool is_python = StartsWith(program, "py");
  for (auto word = command.begin() + 1; word != command.end(); ++word) {
    const bool has_next = word + 1 != command.end();
    // Python's flags without a value may come before the m, as in -um.
    const std::size_t flag = word->find_first_not_of("bBdEiIOPqsSuvx", 1);
    if (is_python && StartsWith(*word, "-") && flag != std::string::npos && (*word)[flag] == 'm')
      return flag + 1 < word->size() ? word->substr(flag + 1) : has_next ? word[1] : *word;
    // What follows is code, or comes from the input.
    if (*word == "-" || (StartsWith(*word, "-") && !StartsWith(*word, "--") && word->back() == 'c'))
      break;
    std::error_code ignored;
    if (!StartsWith(*word, "-") && std::filesystem::is_regular_file(*word, ignored))
      return std::filesystem::path(*word).filename();
  }
  return std::nullopt;
}

std::string HashOfCommand(const std::vector<std::string>& command, const std::string& name,
                          const std::filesystem::path& baseline) {
  namespace fs = std::filesystem;
  if (!name.empty()) return fmt::format("{:016x}", StableHash(name));
  // A link keeps its own name, as a script may act on the name that it is called by.
  const auto from_baseline = [&](const fs::path& path) {
    std::error_code ignored;
    const fs::path folder = fs::absolute(path, ignored).parent_path();
    return (fs::proximate(folder, fs::absolute(baseline, ignored), ignored) / path.filename())
        .string();
  };
  const std::optional<std::string> script = ScriptOf(command);
  auto word = std::find_if(command.begin(), command.end(), [&](const std::string& one) {
    return script == fs::path(one).filename().string();
  });
  if (word == command.end()) word = command.begin();
  // A bare name such as `make` is taken as in the current folder, as what it runs depends on that.
  std::string words = from_baseline(*word);
  for (++word; word != command.end(); ++word) {
    if (!StartsWith(*word, "--benchmark_filter=") && !StartsWith(*word, "--gtest_filter="))
      words += '\0' + (StartsWith(*word, "/") ? from_baseline(*word) : *word);
  }
  return fmt::format("{:016x}", StableHash(words));
}

namespace {

// The names of symbols and libraries come early in a file, and the texts of a static copy soon
// after.
bool HoldsAnyOf(const std::filesystem::path& program, std::initializer_list<std::string_view> signs,
                int most_chunks) {
  constexpr std::streamsize kOverlap = 32;
  std::ifstream file(program, std::ios::binary);
  std::string chunk(1 << 20, '\0');
  for (int i = 0; i < most_chunks && file; ++i) {
    file.read(chunk.data(), static_cast<std::streamsize>(chunk.size()));
    for (const std::string_view sign : signs) {
      if (memmem(chunk.data(), static_cast<std::size_t>(file.gcount()), sign.data(), sign.size()) !=
          nullptr)
        return true;
    }
    file.seekg(-kOverlap, std::ios::cur);
  }
  return false;
}

}  // namespace

bool UsesGoogleBenchmark(const std::filesystem::path& program) {
  return HoldsAnyOf(program, {"libbenchmark.so", "libbenchmark_main.so", "[--benchmark_list_tests"},
                    64);
}

bool IsLinkedToThisRelease(const std::filesystem::path& program) {
  return HoldsAnyOf(program, {std::string_view("libkernelgate.so." KERNELGATE_VERSION)}, 4);
}

}  // namespace kernelgate::internal
