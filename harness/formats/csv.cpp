#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "formats/entries.hpp"
#include "formats/reports.hpp"

namespace kernelgate::internal {
namespace {

constexpr std::array kMetrics = {
    "gpu_time",     "span_time",    "host_time",     "kernel_time",  "kernel_count", "memcpy_time",
    "memcpy_count", "memcpy_bytes", "memset_time",   "memset_count", "memset_bytes", "sync_count",
    "alloc_count",  "noise_pct",    "bandwidth_pct", "instructions", "dram_bytes"};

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

std::string RecordOf(const Entry& entry) {
  std::string line =
      fmt::format("{},{},{},{},{},{},{},{}", Text(entry.row.label), Text(entry.row.id.executable),
                  Text(entry.row.id.gpu), entry.status(), entry.runs.size(), Number(entry.time()),
                  Number(entry.old_time()), Number(entry.change_pct()));
  for (const char* metric : kMetrics) line += "," + Number(entry.ValueOf(metric));
  return line + "," + Text(fmt::to_string(fmt::join(entry.messages, "; "))) + "\r\n";
}

}  // namespace

std::string CsvReport(const Report& report) {
  std::string text =
      fmt::format("name,executable,gpu,verdict,runs,time,old_time,change_pct,{},message\r\n",
                  fmt::join(kMetrics, ","));
  const Entry of_run = EntryOfRun("", Verdict::kInvalid, report.Texts(Notice::Level::kError));
  if (!of_run.messages.empty()) text += RecordOf(of_run);
  for (const Entry& entry : WorstFirst(EntriesOf(report))) text += RecordOf(entry);
  return text;
}

}  // namespace kernelgate::internal
