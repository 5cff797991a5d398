#pragma once

#include <functional>
#include <optional>
#include <string>

#include "command/built_commit.hpp"
#include "command/gated_run.hpp"

namespace kernelgate::internal {

// Each builds with the line of the shell `build`, if there is one, and throws Error.

/// Holds the working tree's `program` against that of a commit, by `compare`.
Report CompareWithRef(const std::filesystem::path& program, const std::string& ref,
                      const std::optional<std::string>& build,
                      const std::function<Report(const BuiltCommit&)>& compare);

/// The same, by running both.
Report RunAgainstRef(GatedRun run, const std::string& ref, const std::optional<std::string>& build,
                     Gpu& gpu, const Settings& settings);

/// Holds `bad` against `good`, and gives each row that fails its first bad commit as a cause.
Report Bisect(GatedRun run, const std::string& good, const std::string& bad,
              const std::optional<std::string>& build, Gpu& gpu, const Settings& settings);

}  // namespace kernelgate::internal
