#pragma once

#include <filesystem>
#include <string>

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

/// Valid UTF-8 with '?' for control characters, line breaks included.
std::string Printable(const std::string& text);

/// Printable, with the characters that mean something in XML and HTML as references.
std::string EscapeMarkup(const std::string& text);

}  // namespace kernelgate::internal
