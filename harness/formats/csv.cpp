#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>

#include "formats/entries.hpp"
#include "formats/markup.hpp"
#include "formats/reports.hpp"

namespace kernelgate::internal {
namespace {

constexpr std::array kHeads = {"name", "executable", "gpu",      "verdict",
                               "runs", "time",       "old_time", "change_pct"};
constexpr std::array kMetrics = {
    "gpu_time",     "span_time",    "host_time",     "kernel_time",  "kernel_count", "memcpy_time",
    "memcpy_count", "memcpy_bytes", "memset_time",   "memset_count", "memset_bytes", "sync_count",
    "alloc_count",  "noise_pct",    "bandwidth_pct", "instructions", "dram_bytes"};
constexpr std::array kLastHeads = {"message", "time_low", "time_high"};
// These come last, where some row has them, so that the columns before keep their places.
constexpr std::array kTuningMetrics = {"flops_per_second", "versus_time", "speedup",
                                       "compute_pct",      "memory_pct",  "bank_conflicts"};

std::string Text(const std::string& text) {
  const std::string printable = Printable(text);
  // A spreadsheet would run such a cell as a formula, quoted or not.
  std::string cell =
      printable.find_first_of("=+-@") == printable.find_first_not_of(' ') && !printable.empty()
          ? "\"'"
          : "\"";
  for (const char c : printable) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

std::string Number(const std::optional<double>& value) {
  return value ? fmt::format("{:.12g}", *value) : "";
}

Values ExtrasOf(const Entry& entry) {
  Values extras = entry.sizes();
  for (const char* metric : kTuningMetrics) {
    if (const std::optional<double> value = entry.ValueOf(metric)) extras[metric] = *value;
  }
  for (const auto& [name, value] : entry.own_counters()) {
    const bool is_taken = std::count(kHeads.begin(), kHeads.end(), name) +
                              std::count(kLastHeads.begin(), kLastHeads.end(), name) >
                          0;
    extras[is_taken ? "counter:" + name : name] = value;
  }
  return extras;
}

std::string RecordOf(const Entry& entry, const std::set<std::string>& extra_heads) {
  std::string line =
      fmt::format("{},{},{},{},{},{},{},{}", Text(entry.row.label), Text(entry.row.id.executable),
                  Text(entry.row.id.gpu), entry.status(), entry.runs.size(), Number(entry.time()),
                  Number(entry.old_time()), Number(entry.change_pct()));
  for (const char* metric : kMetrics) line += "," + Number(entry.ValueOf(metric));
  line += "," + Text(fmt::to_string(fmt::join(entry.messages, "; ")));
  const std::optional<Estimate> time = entry.estimate();
  line += time ? fmt::format(",{},{}", Number(time->low), Number(time->high)) : ",,";
  const Values extras = extra_heads.empty() ? Values() : ExtrasOf(entry);
  for (const std::string& head : extra_heads)
    line += "," + (extras.count(head) > 0 ? Number(extras.at(head)) : "");
  return line + "\r\n";
}

}  // namespace

std::string CsvReport(const Report& report) {
  const std::vector<Entry> entries = WorstFirst(EntriesOf(report));
  std::set<std::string> extra_heads;
  for (const Entry& entry : entries) {
    for (const auto& extra : ExtrasOf(entry)) extra_heads.insert(extra.first);
  }
  std::string text = fmt::format("{},{},{}", fmt::join(kHeads, ","), fmt::join(kMetrics, ","),
                                 fmt::join(kLastHeads, ","));
  for (const std::string& head : extra_heads) text += "," + Text(head);
  text += "\r\n";
  const Entry of_run = EntryOfRun("", Verdict::kInvalid, report.Texts(Notice::Level::kError));
  if (!of_run.messages.empty()) text += RecordOf(of_run, extra_heads);
  for (const Entry& entry : entries) text += RecordOf(entry, extra_heads);
  return text;
}

}  // namespace kernelgate::internal
