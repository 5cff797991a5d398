#include "formats/result_file.hpp"

#include <fmt/chrono.h>
#include <unistd.h>

#include <array>
#include <ctime>

#include "base/files.hpp"
#include "formats/observation_json.hpp"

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
  Json stored = {{"name", change.name},
                 {"executable", change.executable},
                 {"gpu", change.gpu},
                 {"kind", Name(change.kind)},
                 {"accepted", change.accepted},
                 {"old_runs", change.old_runs},
                 {"new_runs", change.new_runs},
                 {"findings", change.findings},
                 {"causes", change.CauseLines()}};
  if (const auto& headline = change.headline)
    stored["headline"] = Json::array({headline->metric, headline->before, headline->after});
  for (const Cause& cause : change.causes)
    stored["cause_parts"].push_back(
        Json::array({cause.topic, cause.summary, cause.details, cause.weight}));
  for (const auto& [name, old_count, old_time, new_count, new_time] : change.breakdown)
    stored["breakdown"].push_back(Json::array({name, old_count, old_time, new_count, new_time}));
  return stored;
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
  for (const Judged& one : report.judged)
    AddLine(JudgedToJson(one, kMostStoredSpans), one->times ? timed : untimed);
  for (const Change& change : report.changes) AddLine(ChangeToJson(change), changes);

  Json ours = {{"format_version", kFormatVersion}};
  if (context == Context::kIncluded) {
    ours["verdict"] = Name(report.Overall());
    ours.update(HeadToJson(report));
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

std::filesystem::path ResultPath(const std::filesystem::path& path, const Report& report) {
  if (!IsResultFolder(path)) return path;
  std::error_code ignored;
  std::filesystem::create_directories(path, ignored);
  const std::filesystem::path program = report.executable;
  return path / fmt::format("{}-{}.json", program.filename().string(), UniqueName());
}

Report UnfinishedReport(const std::string& executable) {
  Report report;
  report.executable = executable;
  report.AddError(Invalid(fmt::format(
      "The run of '{}' did not finish. See its output, remove this result, and run it again.",
      executable)));
  return report;
}

void WriteResultFile(const std::filesystem::path& path, const Report& report) {
  WriteAtomically(ResultPath(path, report), ResultJson(report));
}

}  // namespace kernelgate::internal
