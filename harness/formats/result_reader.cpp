#include "formats/result_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/files.hpp"
#include "base/statistics.hpp"
#include "base/text.hpp"
#include "formats/foreign_files.hpp"
#include "formats/observation_json.hpp"
#include "formats/result_file.hpp"

namespace kernelgate::internal {
namespace {

namespace fs = std::filesystem;

Change ChangeFromJson(const Parsed& stored) {
  Change change(ValueIn<Change::Kind>(Change::kKindNames, stored.at("kind")));
  stored.at("executable").get_to(change.executable);
  stored.at("name").get_to(change.name);
  stored.at("gpu").get_to(change.gpu);
  stored.at("accepted").get_to(change.accepted);
  stored.at("old_runs").get_to(change.old_runs);
  stored.at("new_runs").get_to(change.new_runs);
  stored.at("findings").get_to(change.findings);
  if (const Parsed parts = stored.value("headline", Parsed()); !parts.is_null())
    change.headline = {parts.at(0), parts.at(1), parts.at(2)};
  // Earlier releases began the first finding with the name of its metric.
  const bool has_times = !change.old_runs.empty() && !change.new_runs.empty();
  if (!stored.contains("headline") && !stored.contains("breakdown") && has_times &&
      change.kind >= Change::Kind::kUnsure) {
    for (const std::string time : {"gpu_time", "real_time"}) {
      if (!change.findings.empty() && StartsWith(change.findings.front(), time + " "))
        change.headline = {time, Mean(change.old_runs), Mean(change.new_runs)};
    }
  }
  for (const Parsed& parts : stored.value("cause_parts", Parsed()))
    change.causes.push_back({parts.at(0), parts.at(1), parts.at(2), parts.at(3)});
  for (const std::string line : stored.at("causes")) {
    if (!stored.contains("cause_parts")) change.causes.push_back({"", line});
  }
  for (const Parsed& parts : stored.value("breakdown", Parsed()))
    change.breakdown.push_back({parts.at(0), parts.at(1), parts.at(2), parts.at(3), parts.at(4)});
  return change;
}

// Our rows and changes are taken out as they are parsed, so that a large file is never held as a
// tree. Whatever stayed in a long list would make the parser quadratic.
Parsed ParseOurs(std::string text, Report& report) {
  std::vector<Judged> untimed;
  std::string part;  // The last key at the depth of "changes" and "untimed_rows".
  Parsed file =
      ParseJson(std::move(text), [&](int depth, Parsed::parse_event_t event, Parsed& value) {
        if (event == Parsed::parse_event_t::key && depth <= 2) part = value;
        if (event != Parsed::parse_event_t::object_end) return true;
        if (depth == 1 && value.value("format_version", Parsed(kFormatVersion)) != kFormatVersion) {
          throw Error(fmt::format(
              "Its format is version {}, and this kernelgate reads version {}. Update it.",
              value["format_version"].dump(), kFormatVersion));
        }
        if (depth == 2 && part == "benchmarks" && value.contains("kernelgate") &&
            value["kernelgate"].is_object()) {
          report.judged.push_back(ReadPart(value, JudgedFromJson));
        } else if (depth == 3 && part == "untimed_rows") {
          untimed.push_back(ReadPart(value, JudgedFromJson));
        } else if (depth == 3 && part == "changes") {
          report.changes.push_back(ReadPart(value, ChangeFromJson));
        } else {
          return true;
        }
        return false;
      });
  report.judged.insert(report.judged.end(), untimed.begin(), untimed.end());
  return file;
}

std::string NameOfExecutable(const Parsed& file) {
  const Parsed::json_pointer ours("/context/executable");
  const Parsed::json_pointer nvbench("/meta/argv/0");
  return file.contains(ours) ? file.at(ours) : file.contains(nvbench) ? file.at(nvbench) : "";
}

// What a file says of the whole run.
void ReadContext(const Parsed& file, Report& report) {
  report.executable = NameOfExecutable(file);
  report.date = file.value(Parsed::json_pointer("/context/date"), file.value("datetime", ""));
  if (!file.contains("kernelgate")) return;
  const Parsed& ours = file["kernelgate"];
  if (!file["benchmarks"].empty() || !ours.at("untimed_rows").empty() ||
      !ours.contains("format_version"))
    throw Error("A row has no 'kernelgate' part, or the file no version. Write it again.");
  ReadHead(ours, report);
  report.left_out = ours.value("left_out", report.left_out);
}

// pytest-benchmark's statistics are of one call, in seconds.
ObservationData RowOfPytestBenchmark(const Parsed& entry) {
  ObservationData row;
  row.name = entry.at("fullname");
  row.timer = Timer::kBenchmark;
  const Parsed& stats = entry.at("stats");
  row.iterations = WholeAt(stats, "rounds", row.iterations);
  row.times = {Seconds(stats.at("mean").get<double>()), Seconds()};
  return row;
}

std::vector<ObservationData> ForeignRows(const Parsed& file) {
  if (file.contains("devices")) return NvbenchRows(file);
  if (!file.contains("machine_info")) return GoogleBenchmarkRows(file);
  std::vector<ObservationData> rows;
  for (const Parsed& entry : file["benchmarks"])
    rows.push_back(ReadPart(entry, RowOfPytestBenchmark));
  return rows;
}

// Google Benchmark may write its context above the header.
bool IsCsvOfGoogleBenchmark(const std::string& text) {
  constexpr std::size_t kLongestContext = 10'000;
  return Has(text.substr(0, kLongestContext), "name,iterations,real_time,cpu_time,");
}

Report Interpret(std::string text) {
  if (IsCsvOfGoogleBenchmark(text))
    throw Error("CSV is not read, use JSON: run the benchmarks with --benchmark_out_format=json.");
  Report report;
  const Parsed file = Has(text, R"("format_version")") ? ParseOurs(std::move(text), report)
                                                       : ParseJson(std::move(text));
  if (!file.is_object() || !file.contains("benchmarks") || !file["benchmarks"].is_array()) {
    throw Error(
        "It has no list of 'benchmarks', so it is no result of kernelgate, Google Benchmark, "
        "NVBench or pytest-benchmark.");
  }
  ReadPart(file, [&](const Parsed& whole) { ReadContext(whole, report); });
  if (file.contains("kernelgate")) return report;

  std::string name = report.executable.substr(report.executable.find_last_of("/\\") + 1);
  if (fs::path(name).extension() == ".exe") name.resize(name.size() - 4);
  for (ObservationData& seen : ForeignRows(file)) {
    seen.executable = name;
    report.judged.push_back({Observation(std::move(seen))});
  }
  if (report.judged.empty())
    throw Error("It holds no benchmark. Check the filter of the run that wrote it.");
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
        for (Judged& one : report.judged) {
          one.file = name;
          one.date = report.date;
          one.commit = report.commit;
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
