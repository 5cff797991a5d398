#include "formats/reports.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "formats/json_text.hpp"

namespace kernelgate::internal {

ReportWriter WriterFor(const std::filesystem::path& path) {
  const std::map<std::string, ReportWriter> writers = {
      {".md", MarkdownReport}, {".html", HtmlReport}, {".csv", CsvReport}, {".xml", JunitReport}};
  const auto found = writers.find(Lower(path.extension().string()));
  if (found != writers.end()) return found->second;
  throw Error("--report " + path.string() +
              ": The format is unknown. End the name in .md, .html, .csv, or .xml for JUnit.");
}

std::string Printable(const std::string& text) {
  std::string printable = AsUtf8(text);
  std::replace_if(
      printable.begin(), printable.end(), [](unsigned char c) { return c < ' ' || c == 0x7F; },
      '?');
  // XML forbids these two.
  for (const char* other : {"\xEF\xBF\xBE", "\xEF\xBF\xBF"}) {
    for (auto at = printable.find(other); at != std::string::npos; at = printable.find(other))
      printable.replace(at, 3, "?");
  }
  return printable;
}

std::string EscapeMarkup(const std::string& text) {
  std::string escaped;
  for (const char c : Printable(text)) {
    const bool is_special = c == '<' || c == '>' || c == '&' || c == '"' || c == '\'';
    escaped += is_special ? "&#" + std::to_string(c) + ";" : std::string(1, c);
  }
  return escaped;
}

}  // namespace kernelgate::internal
