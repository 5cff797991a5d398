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
#include "formats/by_cause.hpp"
#include "formats/ranking.hpp"
#include "formats/terminal.hpp"

namespace kernelgate::internal {
namespace {

void PrintRanking(const Ranking& ranking, std::ostream& out) {
  constexpr std::size_t kMostVariants = 40;
  constexpr std::size_t kWidestName = 44;
  constexpr std::size_t kWidth = 98;
  const std::size_t shown = std::min(ranking.variants.size(), kMostVariants);
  std::size_t name_width = 0;
  std::size_t cell_width = 16;
  for (std::size_t i = 0; i < shown; ++i)
    name_width = std::clamp(ranking.variants[i].name.size(), name_width, kWidestName);
  for (const std::string& size : ranking.sizes) cell_width = std::max(cell_width, size.size() + 2);
  for (const Ranking::Variant& variant : ranking.variants) {
    for (const auto& [size, standing] : variant.by_size)
      cell_width = std::max(cell_width, standing.Text().size() + 2);
  }
  const std::size_t columns = std::max<std::size_t>(1, (kWidth - name_width) / cell_width);

  for (std::size_t first = 0; first < ranking.sizes.size(); first += columns) {
    const auto print = [&](std::string name, const auto& text_at) {
      if (name.size() > name_width) PrintWrapped("  " + std::exchange(name, ""), out);
      std::string line = fmt::format("  {:<{}}", name, name_width);
      for (std::size_t i = first; i < std::min(first + columns, ranking.sizes.size()); ++i)
        line += fmt::format("  {:<{}}", text_at(ranking.sizes[i]), cell_width - 2);
      PrintWrapped(line.erase(line.find_last_not_of(' ') + 1), out);
    };
    if (ranking.sizes != std::vector<std::string>(1))
      print("", [](const std::string& size) { return size; });
    for (std::size_t i = 0; i < shown; ++i) {
      const Ranking::Variant& variant = ranking.variants[i];
      print(variant.name, [&](const std::string& size) {
        return variant.by_size.count(size) > 0 ? variant.by_size.at(size).Text() : "-";
      });
    }
  }
  if (shown < ranking.variants.size())
    out << fmt::format("  and {} more, which the HTML report has\n",
                       ranking.variants.size() - shown);
  out << '\n';
}

void PrintRankings(const std::vector<Ranking>& rankings, std::ostream& out) {
  std::string title;
  for (const Ranking& ranking : rankings) {
    if (std::exchange(title, ranking.title) != ranking.title)
      PrintWrapped(fmt::format("{} ({})", title, kRankingLegend), out);
    PrintRanking(ranking, out);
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
    if (entry.row.Worst().verdict() < verdict) continue;  // What is unsure is not why it fails.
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

void PrintByCause(const std::vector<Entry>& entries, Verdict verdict, std::string_view tag,
                  std::ostream& out) {
  for (const CauseGroup& group : GroupByCause(entries, verdict)) {
    std::vector<std::string> lines = group.Details();
    lines.insert(lines.begin(), group.Title());
    for (const Change* change : group.changes)
      lines.push_back(
          fmt::format("{}: {}", change->name, fmt::join(LinesBesideCauses(*change), "; ")));
    PrintTagged(tag, verdict, fmt::to_string(fmt::join(lines, "\n          ")), out);
  }
}

std::optional<std::string> RateOf(const Entry& entry) {
  for (const char* metric : {"flops_per_second", "bytes_per_second"}) {
    if (const std::optional<double> rate = entry.ValueOf(metric))
      return Format({*rate, Metric(metric).unit()});
  }
  return std::nullopt;
}

std::string TallyOfChanges(const Report& report) {
  std::map<std::string_view, int> counts;
  for (const Change& change : report.changes)
    ++counts[change.accepted ? "accepted" : Name(change.kind)];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [kind, count] : counts) parts.push_back(fmt::format("{} {}", count, kind));
  if (parts.empty()) return "";
  std::set<std::string> architectures;
  for (const Change& change : report.changes) {
    if (StartsWith(change.gpu, "sm_")) architectures.insert(change.gpu);
  }
  if (architectures.empty()) return fmt::format("Compared: {}. ", fmt::join(parts, ", "));
  if (counts.size() == 1 && counts.count("same") > 0)
    return fmt::format("No device code changed for {}. ", fmt::join(architectures, ", "));
  return fmt::format("Compared for {}: {}. ", fmt::join(architectures, ", "),
                     fmt::join(parts, ", "));
}

std::string TallyOfCommits(const Report& report) {
  if (report.commit.id.empty() || report.old_commit.id.empty()) return "";
  return fmt::format(" Commit {}, against {}.", report.commit.Text(), report.old_commit.Text());
}

// Each row counts once, with the worst of its limits and its change, however often it ran.
std::string TallyOfRows(const std::vector<Entry>& entries, Quote quote = nullptr) {
  if (entries.empty()) return "Nothing was measured.";
  std::map<Verdict, int> rows;
  std::set<std::string> gpus;
  std::size_t limits = 0;
  for (const Entry& entry : entries) {
    ++rows[entry.verdict];
    if (entry.typical == nullptr) continue;
    limits += entry.row.Worst().checks.size();
    if (!entry.row.id.gpu.empty() &&
        (entry.change == nullptr || entry.typical->origin() != Origin::kCode))
      gpus.insert(quote != nullptr ? quote(entry.row.id.gpu) : entry.row.id.gpu);
  }
  std::vector<std::string> parts;
  parts.reserve(rows.size());
  for (const auto& [verdict, count] : rows)
    parts.push_back(fmt::format("{} {}", count, Name(verdict)));
  return fmt::format("Rows: {}. {} checked{}{}.", fmt::join(parts, ", "), CountOf(limits, "limit"),
                     gpus.empty() ? "" : " on ", fmt::join(gpus, ", "));
}

}  // namespace

std::string Tally(const Report& report, Quote quote) {
  return TallyOfChanges(report) + TallyOfRows(EntriesOf(report), quote) + TallyOfCommits(report);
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

void PrintRowTable(const Report& report, std::ostream& out) {
  bool has_head = false;
  const std::vector<Entry> entries = EntriesOf(report);
  const bool has_rates = std::any_of(entries.begin(), entries.end(), RateOf);
  const auto print = [&](std::string_view time, std::string_view rate, const auto&... cells) {
    PrintLine(fmt::format("{:>9}{:>{}} {:>9} {:>9} {:>7} {:>6} {:>5}  {:<7}  {}", time,
                          has_rates ? rate : "", has_rates ? 14 : 0, cells...),
              out);
  };
  for (const Entry& entry : entries) {
    if (entry.typical == nullptr || entry.typical->values.empty()) continue;
    if (!std::exchange(has_head, true))
      print("Time", "Rate", "Host", "Peak", "Kernels", "Copies", "Waits", "Verdict", "Name");
    const auto count = [&](const char* metric) {
      const std::optional<double> value = entry.ValueOf(metric);
      return value ? fmt::format("{:.10g}", *value) : "-";
    };
    const std::optional<Times>& times = entry.typical->times;
    const std::optional<Estimate> time = entry.estimate();
    const std::optional<double> peak = entry.ValueOf("peak_bytes");
    std::string label = entry.row.label + (time && IsWide(*time) ? "  " + Format(*time) : "");
    Values extras = entry.own_counters();
    if (const std::optional<double> speedup = entry.ValueOf("speedup"))
      extras["speedup"] = *speedup;
    for (const auto& [name, value] : extras) label += fmt::format("  {} {:.4g}", name, value);
    print(times ? Format(times->real) : "-", RateOf(entry).value_or("-"),
          times ? Format(times->cpu) : "-", peak ? Format({*peak, Unit::kBytes}) : "-",
          count("kernel_count"), count("memcpy_count"), count("sync_count"), entry.status(), label);
  }
}

void PrintCodeTable(const Report& report, std::ostream& out) {
  const auto print = [&](const auto&... cells) {
    PrintLine(fmt::format("{:>9} {:>9} {:>9} {:>9} {:>6}  {}", cells...), out);
  };
  if (!report.judged.empty()) print("Registers", "Local", "Shared", "Code", "fp64", "Kernel");
  for (const Entry& entry : EntriesOf(report)) {
    const auto cell = [&](const char* metric) {
      const std::optional<double> value = entry.ValueOf(metric);
      return value ? Format({*value, Metric(metric).unit()}) : "-";
    };
    print(cell("kernel_registers"), cell("kernel_local_bytes"), cell("kernel_shared_bytes"),
          cell("code_bytes"), cell("code_fp64"), entry.row.label);
  }
}

void PrintSummary(const Report& report, std::ostream& out) {
  out << '\n';
  const std::vector<Entry> entries = EntriesOf(report);
  PrintRankings(RankVariants(entries, report.are_rivals), out);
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
    PrintByCause(entries, verdict, tag, out);
    const auto chosen = [](const Change& change) {
      return change.verdict() != Verdict::kPass && !HasCause(change);
    };
    PrintChanges(entries, verdict, tag, chosen, out);
  };
  print_notices(Notice::Level::kWarning, "WARNING", Verdict::kUnsure);
  print_verdict(Verdict::kSkipped, "SKIPPED");
  print_kind(Change::Kind::kSame, "NOTE");
  print_kind(Change::Kind::kChanged, "CHANGED");
  print_kind(Change::Kind::kNew, "NEW");
  print_kind(Change::Kind::kBetter, "BETTER");
  // A waiver is shown even where a limit fails the row.
  for (const Change& change : report.changes) {
    if (change.accepted)
      PrintTagged("WAIVED", Verdict::kPass, change.name + ": " + change.Explanation(), out);
  }
  print_notices(Notice::Level::kUnsure, "UNSURE", Verdict::kUnsure);
  print_verdict(Verdict::kUnsure, "UNSURE");
  print_verdict(Verdict::kFail, "FAIL");
  print_verdict(Verdict::kInvalid, "INVALID");
  print_notices(Notice::Level::kError, "INVALID", Verdict::kInvalid);
  const Verdict verdict = report.Overall();
  PrintTagged(fmt::format("kernelgate: {}.", Name(verdict)), verdict,
              " " + TallyOfChanges(report) + TallyOfRows(entries) + TallyOfCommits(report), out);
  out.flush();
}

}  // namespace kernelgate::internal
