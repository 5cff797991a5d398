#include <fmt/format.h>

#include <cmath>
#include <map>

#include "base/statistics.hpp"
#include "formats/console.hpp"
#include "formats/entries.hpp"
#include "formats/json_text.hpp"
#include "formats/reports.hpp"
#include "result/hardware_counters.hpp"
#include "trace/kernel_names.hpp"

#define KERNELGATE_EMBED(symbol, file)                                                            \
  asm(".pushsection .rodata\n.local " #symbol "\n" #symbol ":\n.incbin \"" KERNELGATE_HTML_FOLDER \
      "/" file "\"\n.byte 0\n.popsection");                                                       \
  extern "C" __attribute__((visibility("hidden")))                                                \
  const char symbol[]  // NOLINT(bugprone-macro-parentheses)

KERNELGATE_EMBED(kernelgate_style, "report.css");
KERNELGATE_EMBED(kernelgate_charts, "charts.js");
KERNELGATE_EMBED(kernelgate_script, "report.js");

namespace kernelgate::internal {
namespace {

Json OrNull(const std::optional<double>& value) { return value ? Json(*value) : Json(); }

// A point for each file that the row is in, by date.
Json HistoryOf(const Row& row) {
  std::map<std::pair<std::string, std::string>, std::vector<double>> by_file;
  for (const Judged* one : row.observations) {
    if (const auto& times = (*one)->times)
      by_file[{one->date, one->file}].push_back(times->real.count());
  }
  Json points = Json::array();
  for (const auto& [file, times] : by_file) {
    if (by_file.size() > 1) points.push_back({file.first, file.second, Quantile(times, 0.5)});
  }
  return points;
}

void AddWork(const Entry& entry, const GpuDetails& gpu, Json& data) {
  for (const char* metric :
       {"gpu_time", "span_time", "kernel_time", "memcpy_time", "memset_time"}) {
    data[metric] = OrNull(entry.ValueOf(metric));
  }
  data["notes"] = gpu.notes;
  if (const std::string counters = DescribeHardwareCounters(entry.typical->values);
      !counters.empty())
    data["notes"].push_back("Counters: " + counters);
  for (const std::string& warning : gpu.warnings) data["notes"].push_back(warning);
  if (const std::optional<Reading> time = Metric("gpu_time").TryRead(*entry.typical)) {
    for (const double sample : time->calls)
      data["samples_ns"].push_back(std::llround(sample * 1e9));
  }
  for (const Work& work : gpu.breakdown) {
    data["breakdown"].push_back({DisplayName(Label(work.key)), work.count, work.time.count()});
  }
  for (const Span& span : gpu.timeline) {
    if (data["timeline"].size() == kMostStoredSpans) break;
    data["timeline"].push_back({DisplayName(Label(span.key)), span.key.kind, span.stream,
                                span.start.count(), span.length.count()});
  }
}

Json DataOf(const Entry& entry) {
  Json data = {{"name", entry.row.label},
               {"executable", entry.row.id.executable},
               {"gpu", entry.row.id.gpu},
               {"status", entry.status()},
               {"time", OrNull(entry.time())},
               {"old", OrNull(entry.old_time())},
               {"change", OrNull(entry.change_pct())},
               {"runs", entry.runs},
               {"messages", entry.messages},
               {"details", entry.details},
               {"history", HistoryOf(entry.row)}};
  data["old_runs"] = entry.change != nullptr ? entry.change->old_runs : std::vector<double>();
  if (entry.typical == nullptr) return data;
  if (const std::optional<double> rate = entry.ValueOf("bytes_per_second"))
    data["bandwidth"] = *rate;
  const std::optional<GpuDetails>& gpu = entry.typical->gpu;
  if (gpu && entry.typical->timer == Timer::kCupti) AddWork(entry, *gpu, data);
  return data;
}

}  // namespace

std::string HtmlReport(const Report& report) {
  Json data = {{"verdict", Name(report.Overall())},
               {"tally", Tally(report)},
               {"notices", report.Texts(Notice::Level::kError)},
               {"rows", Json::array()}};
  for (const Notice::Level level : {Notice::Level::kDoubt, Notice::Level::kWarning}) {
    for (const std::string& line : report.Texts(level)) data["notices"].push_back(line);
  }
  for (const Entry& entry : WorstFirst(EntriesOf(report))) data["rows"].push_back(DataOf(entry));
  std::string json;
  for (const char c : Dump(data))
    json += c == '<' ? "\\u003c" : std::string(1, c);  // Ends no script.
  return fmt::format(R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>kernelgate: {}</title>
<style>{}</style></head>
<body><noscript>{}</noscript>
<script type="application/json" id="data">{}</script>
<script>{}{}</script>
</body></html>
)",
                     Name(report.Overall()), kernelgate_style, EscapeMarkup(Tally(report)), json,
                     kernelgate_charts, kernelgate_script);
}

}  // namespace kernelgate::internal
