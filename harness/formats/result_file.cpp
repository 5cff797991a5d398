#include "formats/result_file.hpp"

#include <fmt/chrono.h>
#include <unistd.h>

#include <array>
#include <ctime>
#include <random>

#include "base/files.hpp"
#include "formats/chrome_trace.hpp"
#include "formats/row_json.hpp"
#include "kernelgate/error.hpp"

namespace kernelgate::internal {
namespace {

Json ContextOf(const Report& report) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  const std::string now =
      fmt::format("{:%Y-%m-%dT%H:%M:%S}+00:00", fmt::gmtime(std::time(nullptr)));
  return {{"date", report.date.empty() ? now : report.date},
          {"host_name", host.data()},
          {"executable", report.executable},
          {"json_schema_version", 1}};
}

Json ChangeToJson(const Change& change) {
  return {{"name", change.name},         {"executable", change.executable},
          {"gpu", change.gpu},           {"kind", Name(change.kind)},
          {"accepted", change.accepted}, {"old_runs", change.old_runs},
          {"new_runs", change.new_runs}, {"findings", change.findings},
          {"causes", change.causes}};
}

void AddLine(const Json& entry, std::string& lines) {
  lines.append(lines.empty() ? "\n" : ",\n").append(Dump(entry));
}

}  // namespace

std::string ResultJson(const Report& report, Context context) {
  // Google Benchmark's compare.py fails on a row without a time.
  std::string timed;
  std::string untimed;
  std::string changes;
  for (const Row& row : report.rows)
    AddLine(RowToJson(row, kMostStoredSpans), row.times ? timed : untimed);
  for (const Change& change : report.changes) AddLine(ChangeToJson(change), changes);
  Json ours = {{"format_version", kFormatVersion}};
  if (context == Context::kIncluded) {
    ours.update({{"verdict", Name(report.Overall())},
                 {"driver", report.versions.driver},
                 {"cupti", report.versions.cupti},
                 {"errors", report.errors},
                 {"warnings", report.warnings},
                 {"doubts", report.doubts},
                 {"gpu_skipped", report.gpu_skipped}});
    Json& left_out = ours["left_out"] = Json::array();
    for (const auto& [executable, name] : report.left_out)
      left_out.push_back(Json::array({executable, name}));
  }
  std::string head = Dump(ours);
  head.pop_back();
  if (!changes.empty()) head += ",\n\"changes\": [" + changes + "\n]";
  return fmt::format(
      "{{\"context\": {},\n\"kernelgate\": {},\n\"untimed_rows\": [{}\n]}},\n\"benchmarks\": "
      "[{}\n]}}\n",
      Dump(context == Context::kIncluded ? ContextOf(report) : Json::object()), head, untimed,
      timed);
}

bool IsResultFolder(const std::filesystem::path& path) {
  std::error_code ignored;
  return !path.has_filename() || std::filesystem::is_directory(path, ignored);
}

void WriteResultFile(const std::optional<std::filesystem::path>& path, Report& report) {
  if (!path) return;
  // Folders from several machines are merged, so a process id would not do.
  std::random_device random;
  const std::string own_name =
      fmt::format("{}-{:08x}{:08x}.json",
                  std::filesystem::path(report.executable).filename().string(), random(), random());
  try {
    WriteAtomically(IsResultFolder(*path) ? *path / own_name : *path, ResultJson(report));
  } catch (const Error& error) {
    report.errors.emplace_back(error.what());
  }
}

void WriteTimelineFile(const std::optional<std::filesystem::path>& path, Report& report) {
  try {
    if (path) WriteAtomically(*path, ChromeTrace(report));
  } catch (const Error& error) {
    report.errors.emplace_back(error.what());
  }
}

}  // namespace kernelgate::internal
