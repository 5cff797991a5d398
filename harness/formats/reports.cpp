#include "formats/reports.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/files.hpp"
#include "base/text.hpp"
#include "formats/chrome_trace.hpp"
#include "formats/result_file.hpp"

namespace kernelgate::internal {

ReportWriter WriterFor(const std::filesystem::path& path) {
  const std::map<std::string, ReportWriter> writers = {
      {".md", MarkdownReport}, {".html", HtmlReport}, {".csv", CsvReport}, {".xml", JunitReport}};
  const auto found = writers.find(Lower(path.extension().string()));
  if (found != writers.end()) return found->second;
  throw Error("--report " + path.string() +
              ": The format is unknown. End the name in .md, .html, .csv, or .xml for JUnit.");
}

OutputFiles::OutputFiles(const Paths& paths, const std::string& executable) {
  const Report unfinished = UnfinishedReport(executable);
  const auto add = [&](const char* flag, const std::filesystem::path& path, const auto& file_for) {
    try {
      RequireFree(flag, path, paths);
      files_.push_back(file_for());
      RequireWritable(files_.back().path);
    } catch (const std::exception&) {
      if (!mistake_) mistake_ = CaughtFailure().message;
    }
  };
  if (const auto& out = paths.out) {
    add("--out", *out, [&] {
      if (IsResultFolder(*out)) in_folder_ = ResultPath(*out, unfinished);
      return File{in_folder_.value_or(*out), [](const Report& one) { return ResultJson(one); }};
    });
  }
  if (const auto& path = paths.timeline)
    add("--timeline", *path, [&] { return File{*path, ChromeTrace}; });
  for (const std::filesystem::path& path : paths.reports)
    add("--report", path, [&] { return File{path, WriterFor(path)}; });
  Supersede(unfinished);
}

void OutputFiles::RequireFree(const char* flag, const std::filesystem::path& path,
                              const Paths& paths) const {
  const bool is_folder = IsResultFolder(path);
  const auto refuse_if = [&](bool clashes, const std::filesystem::path& other) {
    if (!clashes) return;
    throw Error(
        fmt::format("{0} would be written over or into '{1}', which the command also uses. Give "
                    "{0} another path.",
                    flag, other.string()));
  };
  std::error_code ignored;
  if (std::filesystem::is_other(path, ignored)) return;  // Such as /dev/null.
  const auto is_same = [&](const std::filesystem::path& other) {
    return !is_folder && IsAtOrBelow(path, other) && IsAtOrBelow(other, path);
  };
  for (const auto& input : paths.inputs) refuse_if(is_same(input), input);
  for (const File& file : files_) refuse_if(is_same(file.path), file.path);
  const bool is_read_below = is_folder || path.extension() == ".json";
  for (const auto& result : paths.results)
    refuse_if(is_read_below ? IsAtOrBelow(path, result) : is_same(result), result);
}

void OutputFiles::Check() const {
  if (mistake_) throw Error(*mistake_);
}

void OutputFiles::Write(Report& report) const {
  std::vector<const File*> written;
  for (const File& file : files_) {
    try {
      WriteAtomically(file.path, file.writer(report));
      written.push_back(&file);
    } catch (const std::exception&) {
      report.AddError(CaughtFailure());
      for (const File* one : written) internal::Supersede(one->path, one->writer(report));
    }
  }
}

void OutputFiles::Supersede(const Report& report) const {
  for (const File& file : files_) internal::Supersede(file.path, file.writer(report));
}

void OutputFiles::LeaveFolder() const {
  std::error_code ignored;
  if (in_folder_) std::filesystem::remove(*in_folder_, ignored);
}

}  // namespace kernelgate::internal
