#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "result/report.hpp"

namespace kernelgate::internal {

inline constexpr int kFormatVersion = 1;
inline constexpr std::uintmax_t kLargestResultFile = std::uintmax_t{2} << 30U;

/// The date, the host and the like, which a baseline leaves out as they would show in every diff.
enum class Context : bool { kIncluded, kLeftOut };

/// The report as a result file, which docs/result-file.md describes. Each row is one line.
std::string ResultJson(const Report& report, Context context = Context::kIncluded);

/// Whether the path names a folder, in which each process gets a result file of its own.
bool IsResultFolder(const std::filesystem::path& path);

/// The path itself, or a new name in it where it is a folder, which is then created.
std::filesystem::path ResultPath(const std::filesystem::path& path, const Report& report);

/// The invalid report that stands in a run's files until the run ends.
Report UnfinishedReport(const std::string& executable);

/// Throws Error.
void WriteResultFile(const std::filesystem::path& path, const Report& report);

}  // namespace kernelgate::internal
