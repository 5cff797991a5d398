#include "formats/console.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <map>
#include <ostream>
#include <set>
#include <vector>

#include "base/units.hpp"
#include "formats/terminal.hpp"
#include "result/hardware_counters.hpp"
#include "trace/kernel_names.hpp"

namespace kernelgate::internal {
namespace {

// The end of a long name says more than its namespaces do.
std::string KeepEnd(const std::string& name) {
  constexpr std::size_t kRoom = 45;
  return name.size() <= kRoom ? name : "..." + name.substr(name.size() - kRoom + 3);
}

void PrintBreakdown(const std::vector<Work>& breakdown, bool timed, std::ostream& out) {
  constexpr std::size_t kMostLines = 20;
  const auto print = [&](const auto&... cells) {
    PrintWrapped(fmt::format("  {:>7} {:>8} {:>7} {:>8} {:>8} {:>8}  {}", cells...), out);
  };
  const auto time = [&](Seconds value) { return timed ? Format(value) : "-"; };
  Seconds total{};
  for (const Work& work : breakdown) total += work.time;

  print("Time(%)", "Time", "Calls", "Avg", "Min", "Max", "Name");
  for (std::size_t i = 0; i < std::min(breakdown.size(), kMostLines); ++i) {
    const Work& work = breakdown[i];
    const std::string name =
        work.key.kind == ActivityKind::kKernel
            ? KeepEnd(DisplayName(work.key.name))
            : Label(work.key) + " " + Format({static_cast<double>(work.bytes), Unit::kBytes});
    print(timed && total > Seconds() ? fmt::format("{:.1f}%", 100 * (work.time / total)) : "-",
          time(work.time), work.count, time(work.time / work.count), time(work.shortest),
          time(work.longest), name);
  }
  if (breakdown.size() > kMostLines) {
    out << fmt::format("  and {} more, which the result file keeps\n",
                       breakdown.size() - kMostLines);
  }
}

// One cause, such as a missing GPU, often hits every row.
void PrintProblems(const std::vector<Row>& rows, Verdict verdict, std::string_view tag,
                   std::ostream& out) {
  constexpr std::size_t kMostRepeats = 3;
  std::vector<std::string> problems;
  std::map<std::string, std::vector<std::string>> names;
  for (const Row& row : rows) {
    if (row.verdict != verdict) continue;
    for (const std::string& problem : row.Problems()) {
      std::vector<std::string>& hit = names[problem];
      if (hit.empty()) problems.push_back(problem);
      if (hit.empty() || hit.back() != row.name) hit.push_back(row.name);
    }
  }
  for (const std::string& problem : problems) {
    const std::vector<std::string>& hit = names[problem];
    if (hit.size() <= kMostRepeats) {
      for (const std::string& name : hit)
        PrintTagged(tag, verdict, fmt::format("{}: {}", name, problem), out);
      continue;
    }
    PrintTagged(tag, verdict, fmt::format("{}: {}", CountOf(hit.size(), "row"), problem), out);
    if (verdict == Verdict::kSkipped) continue;
    for (const std::string& name : hit) PrintWrapped(fmt::format("{:<10}{}", "", name), out);
  }
}

// New and better rows are only news, so a flood of them is cut short.
void PrintChanges(const Report& report, std::string_view tag,
                  const std::function<bool(const Change&)>& chosen, std::ostream& out) {
  constexpr std::size_t kMostNews = 20;
  std::size_t news = 0;
  for (const Change& change : report.changes) {
    if (!chosen(change) || (change.kind < Change::Kind::kUnsure && ++news > kMostNews)) continue;
    PrintTagged(tag, change.verdict(), change.name + ": " + change.Explanation(), out);
  }
  if (news > kMostNews) out << fmt::format("{:<7} and {} more\n", tag, news - kMostNews);
}

std::string TallyOfChanges(const Report& report) {
  std::map<std::string_view, int> counts;
  for (const Change& change : report.changes)
    ++counts[change.accepted ? "accepted" : Name(change.kind)];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [kind, count] : counts) parts.push_back(fmt::format("{} {}", count, kind));
  return parts.empty() ? "" : fmt::format("Compared: {}. ", fmt::join(parts, ", "));
}

std::string TallyOfRows(const Report& report) {
  if (report.rows.empty()) return "Nothing was measured.";
  std::map<Verdict, int> rows;
  std::set<std::string> gpus;
  std::size_t limits = 0;
  for (const Row& row : report.rows) {
    // After a comparison, a row that passes its limits may still have regressed.
    if (report.changes.empty() || row.verdict != Verdict::kPass) ++rows[row.verdict];
    limits += row.checks.size();
    if (row.gpu) gpus.insert(row.gpu->device.name);
  }
  std::vector<std::string> parts;
  parts.reserve(rows.size());
  for (const auto& [verdict, count] : rows)
    parts.push_back(fmt::format("{} {}", count, Name(verdict)));
  return fmt::format("{}{} checked{}{}.",
                     parts.empty() ? "" : fmt::format("Rows: {}. ", fmt::join(parts, ", ")),
                     CountOf(limits, "limit"), gpus.empty() ? "" : " on ", fmt::join(gpus, ", "));
}

}  // namespace

std::string Headline(const Row& row) {
  std::string text;
  const auto add = [&](const char* counter, Unit unit, int digits, const char* before,
                       const char* after) {
    const auto found = row.counters.find(counter);
    if (found != row.counters.end()) text += before + Format({found->second, unit}, digits) + after;
  };
  const bool has_peak = row.counters.count("bandwidth_pct") > 0;
  if (row.time_metric != "gpu_time") text += row.time_metric + ", ";
  if (row.gpu->single_call) {
    text += CountOf(row.gpu->gpu_times.size(), row.gpu->of_program ? "run" : "call");
    add("noise_pct", Unit::kPercent, 2, ", noise ", "");
    return text + ", with any bias of the tracer in the times";
  }
  add("bytes_per_second", Unit::kBytesPerSecond, 3, "", has_peak ? " " : ", ");
  add("bandwidth_pct", Unit::kPercent, 2, "(", " of peak), ");
  return text + fmt::format("noise {:.1f}%, {}, {}", row.counters.at("noise_pct"),
                            CountOf(row.gpu->gpu_times.size(), "sample"), Name(row.gpu->cache));
}

void PrintDetails(const Row& row, std::ostream& out) {
  if (!row.gpu) return;
  if (!row.gpu->breakdown.empty())
    PrintBreakdown(row.gpu->breakdown, row.times || row.gpu->partial, out);
  if (const std::string counters = DescribeHardwareCounters(row.counters); !counters.empty())
    PrintWrapped("  counters: " + counters, out);
  for (const std::string& note : row.gpu->notes) PrintWrapped("  note: " + note, out);
  for (const std::string& warning : row.gpu->warnings) PrintWrapped("  warning: " + warning, out);
}

void PrintRow(const Row& row, std::ostream& out) {
  const bool is_partial = row.gpu && row.gpu->partial;
  PrintWrapped(row.times && row.gpu
                   ? fmt::format("{}: {} (host {}), {}", row.name, Format(row.times->real),
                                 Format(row.times->cpu), Headline(row))
                   : fmt::format("{}: {}{}", row.name, Name(row.verdict),
                                 is_partial ? "; the profile so far" : ""),
               out);
  PrintDetails(row, out);
}

std::string Tally(const Report& report) { return TallyOfChanges(report) + TallyOfRows(report); }

void PrintMeasurementsForCDash(const Row& row, std::ostream& out) {
  const char* const wanted = std::getenv("KERNELGATE_CDASH");
  if (wanted == nullptr || wanted != std::string_view("1")) return;
  Values counters = row.counters;
  if (row.times) counters["real_time"] = row.times->real.count();
  for (const auto& [counter, value] : counters) {
    if (!std::isfinite(value)) continue;
    // CTest finds the tags with a pattern, and knows no escapes.
    std::string name = row.name + " " + counter;
    std::replace_if(
        name.begin(), name.end(),
        [](char c) { return c == '"' || c == '<' || c == '>' || c == '\n'; }, '_');
    out << fmt::format(
        "<CTestMeasurement type=\"numeric/double\" name=\"{}\">{}</CTestMeasurement>\n", name,
        value);
  }
}

void PrintSummary(const Report& report, std::ostream& out) {
  out << '\n';
  for (const std::string& warning : report.warnings)
    PrintTagged("WARNING", Verdict::kUnsure, warning, out);
  const auto print_kind = [&](Change::Kind kind, std::string_view tag) {
    PrintChanges(
        report, tag, [&](const Change& change) { return change.kind == kind; }, out);
  };
  const auto print_verdict = [&](Verdict verdict, std::string_view tag) {
    PrintProblems(report.rows, verdict, tag, out);
    PrintChanges(
        report, tag, [&](const Change& change) { return change.verdict() == verdict; }, out);
  };
  print_verdict(Verdict::kSkipped, "SKIPPED");
  print_kind(Change::Kind::kNew, "NEW");
  print_kind(Change::Kind::kBetter, "BETTER");
  PrintChanges(
      report, "WAIVED", [](const Change& change) { return change.accepted; }, out);
  for (const std::string& doubt : report.doubts)
    PrintTagged("UNSURE", Verdict::kUnsure, doubt, out);
  print_verdict(Verdict::kUnsure, "UNSURE");
  print_verdict(Verdict::kFail, "FAIL");
  print_verdict(Verdict::kInvalid, "INVALID");
  for (const std::string& error : report.errors)
    PrintTagged("INVALID", Verdict::kInvalid, error, out);
  const Verdict verdict = report.Overall();
  PrintTagged(fmt::format("kernelgate: {}.", Name(verdict)), verdict, " " + Tally(report), out);
  out.flush();
}

}  // namespace kernelgate::internal
