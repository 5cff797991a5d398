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
#include "formats/entries.hpp"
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

void PrintTable(const std::vector<Work>& breakdown, bool timed, std::ostream& out) {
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
        work.key.kind == ActivityKind::kKernel ? KeepEnd(DisplayName(work.key.name))
        : work.bytes == 0
            ? Label(work.key)  // Its size is unknown.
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
void PrintProblems(const std::vector<Entry>& entries, Verdict verdict, std::string_view tag,
                   std::ostream& out) {
  constexpr std::size_t kMostRepeats = 3;
  std::vector<std::string> problems;
  std::map<std::string, std::vector<std::string>> names;
  for (const Entry& entry : entries) {
    if (entry.row.observations.empty() || entry.own_verdict != verdict) continue;
    for (const std::string& problem : entry.row.Worst().Problems()) {
      std::vector<std::string>& hit = names[problem];
      if (hit.empty()) problems.push_back(problem);
      hit.push_back(entry.row.label);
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

// What passed is only news, so a flood of it is cut short.
void PrintChanges(const std::vector<Entry>& entries, Verdict verdict, std::string_view tag,
                  const std::function<bool(const Change&)>& chosen, std::ostream& out) {
  constexpr std::size_t kMostNews = 20;
  std::size_t news = 0;
  for (const Entry& entry : entries) {
    for (const Change* change : entry.changes) {
      if (entry.own_verdict != verdict || !chosen(*change)) continue;
      if (change->kind < Change::Kind::kUnsure && ++news > kMostNews) continue;
      PrintTagged(tag, verdict, change->name + ": " + change->Explanation(), out);
    }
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

// Each row counts once, with the worst of its limits and its change, however often it ran.
std::string TallyOfRows(const std::vector<Entry>& entries) {
  if (entries.empty()) return "Nothing was measured.";
  std::map<Verdict, int> rows;
  std::set<std::string> gpus;
  std::size_t limits = 0;
  for (const Entry& entry : entries) {
    ++rows[entry.verdict];
    if (entry.typical == nullptr) continue;
    limits += entry.row.Worst().checks.size();
    if (!entry.row.id.gpu.empty()) gpus.insert(entry.row.id.gpu);
  }
  std::vector<std::string> parts;
  parts.reserve(rows.size());
  for (const auto& [verdict, count] : rows)
    parts.push_back(fmt::format("{} {}", count, Name(verdict)));
  return fmt::format("Rows: {}. {} checked{}{}.", fmt::join(parts, ", "), CountOf(limits, "limit"),
                     gpus.empty() ? "" : " on ", fmt::join(gpus, ", "));
}

std::string Headline(const ObservationData& seen) {
  std::string text = seen.time_metric != "gpu_time" ? seen.time_metric + ", " : "";
  const auto add = [&](const char* name, int digits, const char* before, const char* after) {
    const auto found = seen.values.find(name);
    if (found != seen.values.end())
      text += before + Format({found->second, Metric(name).unit()}, digits) + after;
  };
  const auto samples = static_cast<std::uint64_t>(seen.values.at("samples"));
  if (seen.sampling() != Sampling::kRepeated) {
    text += CountOf(samples, seen.sampling() == Sampling::kProgram ? "run" : "call");
    add("noise_pct", 2, ", noise ", "");
    return text + ", with any bias of the tracer in the times";
  }
  add("bytes_per_second", 3, "", seen.values.count("bandwidth_pct") > 0 ? " " : ", ");
  add("bandwidth_pct", 2, "(", " of peak), ");
  return text + fmt::format("noise {:.1f}%, {}, {}", seen.values.at("noise_pct"),
                            CountOf(samples, "sample"), Name(seen.cache()));
}

}  // namespace

void PrintHeadline(const ObservationData& seen, std::ostream& out) {
  PrintWrapped("  " + Headline(seen), out);
}

void PrintBreakdown(const ObservationData& seen, std::ostream& out) {
  if (!seen.gpu) return;
  if (!seen.gpu->breakdown.empty())
    PrintTable(seen.gpu->breakdown, seen.times || seen.gpu->partial, out);
  if (const std::string counters = DescribeHardwareCounters(seen.values); !counters.empty())
    PrintWrapped("  counters: " + counters, out);
  for (const std::string& note : seen.gpu->notes) PrintWrapped("  note: " + note, out);
}

void PrintWarning(const std::string& warning, std::ostream& out) {
  PrintWrapped("  warning: " + warning, out);
}

void PrintRow(const Judged& judged, std::ostream& out) {
  const ObservationData& seen = *judged.observation;
  const bool is_partial = seen.gpu && seen.gpu->partial;
  PrintWrapped(seen.times && seen.gpu
                   ? fmt::format("{}: {} (host {}), {}", seen.name, Format(seen.times->real),
                                 Format(seen.times->cpu), Headline(seen))
                   : fmt::format("{}: {}{}", seen.name, Name(judged.verdict()),
                                 is_partial ? "; the profile so far" : ""),
               out);
  PrintBreakdown(seen, out);
  if (!seen.gpu) return;
  for (const std::string& warning : seen.gpu->warnings) PrintWarning(warning, out);
}

std::string Tally(const Report& report) {
  return TallyOfChanges(report) + TallyOfRows(EntriesOf(report));
}

void PrintMeasurementsForCDash(const ObservationData& seen, std::ostream& out) {
  const char* const wanted = std::getenv("KERNELGATE_CDASH");
  if (wanted == nullptr || wanted != std::string_view("1")) return;
  Values counters = seen.values;
  if (seen.times) counters["real_time"] = seen.times->real.count();
  for (const auto& [counter, value] : counters) {
    if (!std::isfinite(value)) continue;
    // CTest finds the tags with a pattern, and knows no escapes.
    std::string name = seen.name + " " + counter;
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
  const std::vector<Entry> entries = EntriesOf(report);
  const auto print_notices = [&](Notice::Level level, std::string_view tag, Verdict colour) {
    for (const std::string& text : report.Texts(level)) PrintTagged(tag, colour, text, out);
  };
  const auto print_kind = [&](Change::Kind kind, std::string_view tag) {
    const auto chosen = [&](const Change& one) {
      return one.kind == kind && !one.findings.empty();
    };
    PrintChanges(entries, Verdict::kPass, tag, chosen, out);
  };
  const auto print_verdict = [&](Verdict verdict, std::string_view tag) {
    PrintProblems(entries, verdict, tag, out);
    const auto chosen = [](const Change& change) { return change.verdict() != Verdict::kPass; };
    PrintChanges(entries, verdict, tag, chosen, out);
  };
  print_notices(Notice::Level::kWarning, "WARNING", Verdict::kUnsure);
  print_verdict(Verdict::kSkipped, "SKIPPED");
  print_kind(Change::Kind::kSame, "NOISY");
  print_kind(Change::Kind::kNew, "NEW");
  print_kind(Change::Kind::kBetter, "BETTER");
  // A waiver is shown even where a limit fails the row.
  for (const Change& change : report.changes) {
    if (change.accepted)
      PrintTagged("WAIVED", Verdict::kPass, change.name + ": " + change.Explanation(), out);
  }
  print_notices(Notice::Level::kDoubt, "UNSURE", Verdict::kUnsure);
  print_verdict(Verdict::kUnsure, "UNSURE");
  print_verdict(Verdict::kFail, "FAIL");
  print_verdict(Verdict::kInvalid, "INVALID");
  print_notices(Notice::Level::kError, "INVALID", Verdict::kInvalid);
  const Verdict verdict = report.Overall();
  PrintTagged(fmt::format("kernelgate: {}.", Name(verdict)), verdict,
              " " + TallyOfChanges(report) + TallyOfRows(entries), out);
  out.flush();
}

}  // namespace kernelgate::internal
