#pragma once

#include <filesystem>
#include <iosfwd>
#include <optional>
#include <string>

#include "kernelgate/verdict.hpp"

namespace kernelgate::internal {

/// What a batch leaves for the CTest test of one benchmark, ready to be shown.
struct StoredVerdict {
  Verdict verdict = Verdict::kInvalid;
  std::string output;
  std::string program;
  std::string build;        ///< BuildOf(program), from before it ran.
  std::string result_path;  ///< Empty where no result file is wanted.
  std::string result;
};

/// Changes whenever the program is built again.
std::string BuildOf(const std::filesystem::path& program);

// These throw Error.

void WriteVerdict(const std::filesystem::path& file, const StoredVerdict& stored);

/// Nothing where there is no such file.
std::optional<StoredVerdict> ReadVerdict(const std::filesystem::path& file);

/// Prints the verdict in the file, and writes its result file. One that is missing or out of date
/// is invalid. `target` names the batch in messages.
Verdict ShowVerdict(const std::filesystem::path& file, const std::string& target,
                    std::ostream& out);

}  // namespace kernelgate::internal
