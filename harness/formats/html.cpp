#include <fmt/format.h>

#include <cmath>
#include <map>

#include "base/statistics.hpp"
#include "base/text.hpp"
#include "formats/by_cause.hpp"
#include "formats/console.hpp"
#include "formats/console_row.hpp"
#include "formats/json_text.hpp"
#include "formats/markup.hpp"
#include "formats/ranking.hpp"
#include "formats/reports.hpp"
#include "result/hardware_counters.hpp"
#include "result/peaks.hpp"
#include "trace/short_names.hpp"

#define KERNELGATE_EMBED(symbol, file)                                                            \
  asm(".pushsection .rodata\n.local " #symbol "\n" #symbol ":\n.incbin \"" KERNELGATE_HTML_FOLDER \
      "/" file "\"\n.byte 0\n.popsection");                                                       \
  extern "C" __attribute__((visibility("hidden")))                                                \
  const char symbol[]  // NOLINT(bugprone-macro-parentheses)

KERNELGATE_EMBED(kernelgate_style, "report.css");
KERNELGATE_EMBED(kernelgate_charts, "charts.js");
KERNELGATE_EMBED(kernelgate_tuning, "tuning.js");
KERNELGATE_EMBED(kernelgate_script, "report.js");

namespace kernelgate::internal {
namespace {

Json OrNull(const std::optional<double>& value) { return value ? Json(*value) : Json(); }

// A point for each file that the row is in, by date.
Json HistoryOf(const Row& row) {
  // By the commit's date, the result's date, the file and the commit.
  std::map<std::array<std::string, 4>, std::vector<double>> by_file;
  for (const Judged* one : row.observations) {
    if (const auto& times = (*one)->times)
      by_file[{std::get<0>(one->When()), one->date, one->file, one->commit.Text()}].push_back(
          times->real.count());
  }
  Json points = Json::array();
  for (const auto& [key, times] : by_file) {
    if (by_file.size() == 1) break;
    points.push_back({key[1], key[2], Quantile(times, 0.5)});
    if (!key[3].empty()) points.back().push_back(key[3]);
  }
  return points;
}

void AddWork(const Entry& entry, const GpuDetails& gpu, Json& data) {
  for (const char* metric :
       {"gpu_time", "span_time", "kernel_time", "memcpy_time", "memset_time"}) {
    data[metric] = OrNull(entry.ValueOf(metric));
  }
  data["explanation"] = ExplanationLines(gpu);
  for (const Diagnosis& diagnosis : gpu.explanation) {
    Json lines;
    for (const SourceLine& line : diagnosis.lines) {
      Json flaws = Json::array();
      for (const Flaw& flaw : diagnosis.flaws) {
        if (flaw.place == line.place) flaws.push_back(NameIn(Flaw::kKindNames, flaw.kind));
      }
      lines.push_back({line.place, line.text, diagnosis.ShareOf(line), flaws});
    }
    if (!lines.empty())
      data["sources"].push_back({DisplayName(diagnosis.subject), diagnosis.ShareName(), lines});
  }
  for (const Message& message : gpu.messages) {
    if (message.severity != Message::Severity::kUnsure) data["notes"].push_back(message.text);
  }
  if (const std::optional<Reading> time = Metric("gpu_time").TryRead(*entry.typical)) {
    for (const double sample : time->calls)
      data["samples_ns"].push_back(std::llround(sample * 1e9));
  }
  const std::map<std::string, std::string> names = DisplayNames(gpu.breakdown);
  for (const Work& work : gpu.breakdown) {
    data["breakdown"].push_back({names.at(Label(work.key)), work.count, work.time.count()});
  }
  for (const Span& span : gpu.timeline) {
    if (data["timeline"].size() == kMostStoredSpans) break;
    const auto name = names.find(Label(span.key));
    data["timeline"].push_back({name != names.end() ? name->second : DisplayName(Label(span.key)),
                                span.key.kind, span.stream, span.start.count(),
                                span.length.count()});
  }
}

// Each is its name, its value and that as text.
Json CountersOf(const ObservationData& seen) {
  Json counters = Json::array();
  const Values own = OwnCounters(seen);
  for (const auto& [name, value] : seen.values) {
    const bool is_own = own.count(name) > 0;
    const bool is_size = seen.origin() == Origin::kCode ||
                         (value > 0 && Metric::Named(name).definition().is_of_memory);
    if (!std::isfinite(value) ||
        (!is_own && !is_size && !IsHardwareCounter(name) && name != "flops_per_second" &&
         name != "bytes_per_second" && name != "speedup"))
      continue;
    counters.push_back(
        {name, value,
         is_own ? fmt::format("{:.6g}", value) : Format({value, Metric::Named(name).unit()})});
  }
  return counters;
}

void AddRoofline(const Entry& entry, const GpuInfo& gpu, Json& data) {
  const std::optional<double> flops = entry.ValueOf("flops_per_second");
  std::optional<double> bytes = entry.ValueOf("bytes_per_second");
  if (const std::optional<double> moved = entry.ValueOf("dram_bytes");
      !bytes && moved && entry.typical->times)
    bytes = *moved / entry.typical->times->real.count();
  if (!flops || !bytes || *flops <= 0 || *bytes <= 0 || PeakFlopsPerSecond(gpu) <= 0 ||
      gpu.peak_bytes_per_second <= 0)
    return;
  data["roofline"] = {{"flops", *flops},
                      {"intensity", *flops / *bytes},
                      {"peak_flops", PeakFlopsPerSecond(gpu)},
                      {"peak_bytes", gpu.peak_bytes_per_second}};
}

Json DataOf(const Ranking& ranking) {
  Json data = {{"title", fmt::format("{} ({})", ranking.title, kRankingLegend)},
               {"sizes", ranking.sizes}};
  for (const Ranking::Variant& variant : ranking.variants) {
    Json cells = Json::array();
    for (const std::string& size : ranking.sizes) {
      const auto found = variant.by_size.find(size);
      cells.push_back(found == variant.by_size.end()
                          ? Json{{"text", ""}}
                          : Json{{"text", found->second.Text()},
                                 {"time", found->second.time.count()},
                                 {"leads", found->second.kind <= Standing::Kind::kTied}});
    }
    data["variants"].push_back({{"name", variant.name}, {"cells", cells}});
  }
  return data;
}

void AddChange(const Entry& entry, const Change& change, Json& data) {
  for (const auto& [name, old_count, old_time, new_count, new_time] : change.breakdown)
    data["side_by_side"].push_back({name, old_count, old_time, new_count, new_time});
  if (!change.headline) return;
  const auto& [metric, before, after] = *change.headline;
  const Unit unit = Metric::Named(metric).unit();
  const int digits = DigitsToTellApart({after, unit}, before);
  data["headline"] = {
      {"metric", metric},
      {"old", Format({before, unit}, digits)},
      {"new", Format({after, unit}, digits)},
      {"is_time_column", entry.typical != nullptr &&
                             (metric == entry.typical->time_metric || metric == "real_time")}};
}

Json DataOf(const Entry& entry) {
  Json data = {{"name", entry.row.label},
               {"executable", entry.row.id.executable},
               {"gpu", entry.row.id.gpu},
               {"status", entry.status()},
               {"time", OrNull(entry.time())},
               {"old", OrNull(entry.old_time())},
               {"change", OrNull(entry.headline_pct())},
               {"runs", entry.runs},
               {"messages", entry.messages},
               {"details", WithoutCauses(entry).details},
               {"history", HistoryOf(entry.row)}};
  data["old_runs"] = entry.change != nullptr ? entry.change->old_runs : std::vector<double>();
  if (entry.change != nullptr) AddChange(entry, *entry.change, data);
  if (entry.typical == nullptr) return data;
  if (const std::optional<Estimate> time = entry.estimate(); time && IsWide(*time))
    data["range"] = Format(*time);
  if (const std::optional<double> rate = entry.ValueOf("bytes_per_second"))
    data["bandwidth"] = *rate;
  const std::optional<GpuDetails>& gpu = entry.typical->gpu;
  if (Json counters = CountersOf(*entry.typical); !counters.empty())
    data["counters"] = std::move(counters);
  if (!gpu || entry.typical->timer != Timer::kCupti) return data;
  AddWork(entry, *gpu, data);
  AddRoofline(entry, gpu->device, data);
  return data;
}

}  // namespace

std::string HtmlReport(const Report& report) {
  Json data = {{"verdict", Name(report.Overall())},
               {"tally", Tally(report)},
               {"notices", report.Texts(Notice::Level::kError)},
               {"causes", Json::array()},
               {"rankings", Json::array()},
               {"leads_with_rankings", report.are_rivals},
               {"rows", Json::array()}};
  for (const Notice::Level level : {Notice::Level::kUnsure, Notice::Level::kWarning}) {
    for (const std::string& line : report.Texts(level)) data["notices"].push_back(line);
  }
  std::vector<Entry> entries = EntriesOf(report);
  for (const Verdict verdict : {Verdict::kInvalid, Verdict::kFail, Verdict::kUnsure}) {
    for (const CauseGroup& group : GroupByCause(entries, verdict)) {
      std::vector<std::string> details = group.Details();
      for (const Change* change : group.changes) {
        const std::vector<std::string> lines = LinesBesideCauses(*change);
        for (auto remark = lines.begin() + 1; remark != lines.end(); ++remark)
          details.push_back(change->name + ": " + *remark);
      }
      data["causes"].push_back(
          {{"verdict", Name(verdict)}, {"title", group.Title()}, {"details", details}});
    }
  }
  for (const Ranking& ranking : RankVariants(entries, report.are_rivals))
    data["rankings"].push_back(DataOf(ranking));
  for (const Entry& entry : WorstFirst(std::move(entries))) data["rows"].push_back(DataOf(entry));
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
<script>{}{}{}</script>
</body></html>
)",
                     Name(report.Overall()), kernelgate_style, EscapeMarkup(Tally(report)), json,
                     kernelgate_charts, kernelgate_tuning, kernelgate_script);
}

}  // namespace kernelgate::internal
