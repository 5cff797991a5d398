#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "result/report.hpp"

namespace kernelgate::internal {

/// For a pull request. It stays under GitHub's limit for a comment, and says what it left out.
std::string MarkdownReport(const Report& report);
std::string JunitReport(const Report& report);
std::string CsvReport(const Report& report);
/// One file that needs no network.
std::string HtmlReport(const Report& report);

using ReportWriter = std::string (*)(const Report&);

/// By the file's extension. Throws Error.
ReportWriter WriterFor(const std::filesystem::path& path);

/// The files that one command writes. None may be left passing unless the command passes.
class OutputFiles {
 public:
  struct Paths {
    std::optional<std::filesystem::path> out;
    std::optional<std::filesystem::path> timeline;
    std::vector<std::filesystem::path> reports;
    std::vector<std::filesystem::path> inputs;   ///< Never written.
    std::vector<std::filesystem::path> results;  ///< Inputs with the .json files below them.
  };

  /// Gives each file an UnfinishedReport. A path that cannot be used is left alone, for Check.
  OutputFiles(const Paths& paths, const std::string& executable);

  /// Throws Error where a path cannot be used.
  void Check() const;

  /// What cannot be written becomes an error of the report, in the other files too.
  void Write(Report& report) const;

  /// For a report that fails. Streams get nothing, so that none gets two reports.
  void Supersede(const Report& report) const;

  /// Takes our file out of a folder of results, for a command whose results others write.
  void LeaveFolder() const;

 private:
  struct File {
    std::filesystem::path path;
    ReportWriter writer;
  };

  void RequireFree(const char* flag, const std::filesystem::path& path, const Paths& paths) const;

  std::vector<File> files_;
  std::optional<std::filesystem::path> in_folder_;
  std::optional<std::string> mistake_;
};

}  // namespace kernelgate::internal
