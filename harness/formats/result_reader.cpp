#include "formats/result_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/files.hpp"
#include "formats/foreign_files.hpp"
#include "formats/result_file.hpp"
#include "formats/row_json.hpp"
#include "kernelgate/error.hpp"

namespace kernelgate::internal {
namespace {

namespace fs = std::filesystem;

void ReadOurs(const Parsed& ours, Report& report) {
  report.versions = {ours.value("driver", ""), ours.value("cupti", "")};
  report.errors = ours.value("errors", report.errors);
  report.warnings = ours.value("warnings", report.warnings);
  report.gpu_skipped = ours.value("gpu_skipped", false);
  report.left_out = ours.value("left_out", report.left_out);
  report.doubts = ours.value("doubts", report.doubts);
  for (const Parsed& change : ours.value("changes", Parsed())) {
    report.changes.push_back({change.at("executable"), change.at("name"), change.at("gpu"),
                              ParseChangeKind(change.at("kind").get<std::string>()),
                              change.at("accepted"), false, change.at("old_runs"),
                              change.at("new_runs"), change.at("findings"), change.at("causes")});
  }
  for (const Parsed& entry : ours.at("untimed_rows")) report.rows.push_back(RowFromJson(entry));
}

std::string NameOfExecutable(const Parsed& file) {
  const Parsed::json_pointer ours("/context/executable");
  const Parsed::json_pointer nvbench("/meta/argv/0");
  return file.contains(ours) ? file.at(ours) : file.contains(nvbench) ? file.at(nvbench) : "";
}

Report Interpret(std::string text) {
  // Our rows are taken as they come, so that a large file is never held as a tree.
  Report report;
  const Parsed file =
      ParseJson(std::move(text), [&](int depth, Parsed::parse_event_t event, Parsed& value) {
        if (event != Parsed::parse_event_t::object_end) return true;
        if (depth == 1 && value.contains("format_version") &&
            value["format_version"] != kFormatVersion) {
          throw Error(fmt::format(
              "Its format is version {}, and this kernelgate reads version {}. Update it.",
              value["format_version"].dump(), kFormatVersion));
        }
        const auto ours = value.find("kernelgate");
        if (depth != 2 || ours == value.end() || !ours->is_object()) return true;
        report.rows.push_back(RowFromJson(value));
        return false;
      });
  if (!file.is_object() || !file.contains("benchmarks") || !file["benchmarks"].is_array()) {
    throw Error(
        "It has no list of 'benchmarks', so it is no result of kernelgate, Google Benchmark or "
        "NVBench.");
  }
  report.executable = NameOfExecutable(file);
  report.date = file.value(Parsed::json_pointer("/context/date"), "");
  if (file.contains("kernelgate")) {
    if (!file["benchmarks"].empty())
      throw Error("A row has no 'kernelgate' part. Write the file again.");
    ReadOurs(file["kernelgate"], report);
    return report;
  }
  report.rows = file.contains("devices") ? NvbenchRows(file) : GoogleBenchmarkRows(file);
  if (report.rows.empty())
    throw Error("It holds no benchmark. Check the filter of the run that wrote it.");
  std::string name = report.executable.substr(report.executable.find_last_of("/\\") + 1);
  if (fs::path(name).extension() == ".exe") name.resize(name.size() - 4);
  for (Row& row : report.rows) row.executable = name;
  return report;
}

std::vector<fs::path> FilesOf(const fs::path& path) {
  std::error_code error;
  if (!fs::is_directory(path, error)) return {path};
  std::vector<fs::path> files;
  for (fs::recursive_directory_iterator at(path, error), end; !error && at != end;
       at.increment(error)) {
    // Such as the "._" files that macOS adds to archives.
    const bool hidden = at->path().filename().string().front() == '.';
    if (hidden) at.disable_recursion_pending();
    if (!hidden && at->path().extension() == ".json") files.push_back(at->path());
  }
  if (error || files.empty()) {
    throw Error(fmt::format("The folder '{}' {}. Check the path.", path.string(),
                            error ? "cannot be read: " + error.message() : "holds no .json file"));
  }
  std::sort(files.begin(), files.end());
  return files;
}

}  // namespace

Report ParseResult(std::string text) {
  try {
    return Interpret(std::move(text));
  } catch (const Parsed::exception& error) {
    const std::string_view detail = error.what();
    throw Error(fmt::format("It is JSON, but not as a result has it:{}. Write the file again.",
                            detail.substr(detail.find(']') + 1)));
  }
}

Report ReadResults(const std::vector<fs::path>& paths) {
  Report all;
  std::set<fs::path> seen;
  for (const fs::path& path : paths) {
    for (const fs::path& file : FilesOf(path)) {
      std::string text = ReadFile(file, kLargestResultFile);
      // Read twice, one process would count as two that agree.
      std::error_code ignored;
      if (!seen.insert(fs::weakly_canonical(file, ignored)).second) continue;
      try {
        Report report = ParseResult(std::move(text));
        const std::string name = file.lexically_proximate(path.parent_path());
        for (Row& row : report.rows) {
          row.file = name;
          row.date = report.date;
        }
        all.Merge(std::move(report));
      } catch (const Error& error) {
        throw Error(fmt::format("{}: {}", file.string(), error.what()));
      }
    }
  }
  return all;
}

}  // namespace kernelgate::internal
