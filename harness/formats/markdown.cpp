#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <regex>
#include <sstream>

#include "base/text.hpp"
#include "base/units.hpp"
#include "formats/by_cause.hpp"
#include "formats/console.hpp"
#include "formats/markup.hpp"
#include "formats/ranking.hpp"
#include "formats/reports.hpp"

namespace kernelgate::internal {
namespace {

constexpr std::size_t kMostBytes = 60'000;  // GitHub takes 65,536 characters.
constexpr std::size_t kLongestText = 600;

// A code span, in which nothing is markup, a link or a mention.
std::string Code(const std::string& text) {
  std::string code;
  for (const char c :
       Printable(text.size() > kLongestText ? text.substr(0, kLongestText) + "..." : text)) {
    code += c == '`' ? '\'' : c;
  }
  return "` " + code + " `";
}

// Plain words and numbers stay prose. Any other word, such as a name, goes into a code span.
std::string Prose(const std::string& text) {
  static const std::regex kPlain(
      R"(\(?([A-Za-z]+(['-][a-z]+)*[0-9]?|[-+]?[0-9]{1,6}(\.[0-9]+)?%?)\)?[,;:.]?)");
  std::istringstream words(
      Printable(text.size() > kLongestText ? text.substr(0, kLongestText) + "..." : text));
  std::string prose;
  std::string code;
  const auto end_code = [&] {
    if (code.empty()) return;
    const std::size_t end = std::max<std::size_t>(1, code.find_last_not_of(",;:. ") + 1);
    prose += Code(code.substr(0, end)) + code.substr(end);
    code.clear();
  };
  for (std::string word; words >> word;) {
    // A line that began with a number could start a list.
    const bool starts_list = prose.empty() &&
                             std::isdigit(static_cast<unsigned char>(word[0])) != 0 &&
                             (word.back() == '.' || word.back() == ')');
    const bool is_plain = !starts_list && std::regex_match(word, kPlain);
    if (is_plain) end_code();
    (is_plain ? prose : code) += word + " ";
  }
  end_code();
  return prose.substr(0, prose.find_last_not_of(' ') + 1);
}

std::string Cell(const std::string& text) {
  std::string cell;
  for (const char c : Code(text)) cell += c == '|' ? "\\|" : std::string(1, c);
  return cell;
}

std::string Time(const std::optional<double>& seconds) {
  return seconds ? Format(Seconds(*seconds)) : "";
}

std::string CountersOf(const Entry& entry) {
  std::vector<std::string> parts;
  for (const auto& [name, size] : entry.sizes())
    parts.push_back(name + " " + Format({size, Metric::Named(name).unit()}));
  for (const auto& [name, value] : entry.own_counters())
    parts.push_back(fmt::format("{} {:.6g}", name, value));
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string NewsOf(const Entry& entry, bool with_executable) {
  std::string text = fmt::format("- **{}** {}{}\n", entry.status(), Code(entry.row.label),
                                 with_executable ? " in " + Code(entry.row.id.executable) : "");
  for (const auto* lines : {&entry.messages, &entry.details}) {
    for (const std::string& line : *lines) text += "  - " + Prose(line) + "\n";
  }
  const std::string counters = CountersOf(entry);
  return counters.empty() ? text : text + "  - Counters: " + Code(counters) + "\n";
}

std::string NewsOf(const CauseGroup& group, Verdict verdict) {
  std::vector<std::string> rows(group.rows.size());
  std::transform(group.rows.begin(), group.rows.end(), rows.begin(), Code);
  std::string text = fmt::format("- **{}** {}, in {}\n", Name(verdict),
                                 Prose(group.causes.front()->summary), ListOfFew(rows));
  for (const std::string& line : group.Details()) text += "  - " + Prose(line) + "\n";
  return text;
}

std::string FindingsOf(const Change& change) {
  return fmt::format("  - {}: {}\n", Code(change.name),
                     Prose(fmt::to_string(fmt::join(LinesBesideCauses(change), "; "))));
}

std::string LineOf(const Entry& entry) {
  const std::optional<Estimate> time = entry.estimate();
  const std::optional<double> change = entry.change_pct();
  const std::string counters = CountersOf(entry);
  return fmt::format("| {} | {} | {} | {} | {} |{}\n", Cell(entry.row.label), entry.status(),
                     Time(entry.old_time()), time ? Format(*time) : "",
                     change ? fmt::format("{:+.1f}%", std::abs(*change) < 0.05 ? 0 : *change) : "",
                     counters.empty() ? "" : " " + Cell(counters) + " |");
}

std::string TableOf(const Ranking& ranking) {
  std::string text = fmt::format("\n{}\n\n| Variant |",
                                 Code(fmt::format("{} ({})", ranking.title, kRankingLegend)));
  std::string rule = "\n|---|";
  for (const std::string& size : ranking.sizes) {
    text += fmt::format(" {} |", size.empty() ? "Time" : Cell(size));
    rule += "---|";
  }
  text += rule;
  for (const Ranking::Variant& variant : ranking.variants) {
    text += "\n| " + Cell(variant.name) + " |";
    for (const std::string& size : ranking.sizes) {
      const auto standing = variant.by_size.find(size);
      text += standing != variant.by_size.end() ? " " + standing->second.Text() + " |" : " |";
    }
  }
  return text + "\n";
}

}  // namespace

std::string MarkdownReport(const Report& report) {
  std::string text =
      fmt::format("## kernelgate: {}\n\n{}\n\n", Name(report.Overall()), Tally(report, Code));
  std::size_t left_out = 0;
  std::size_t news_left_out = 0;
  const auto add = [&](const std::string& more, bool is_news) {
    if (left_out == 0 && text.size() + more.size() <= kMostBytes) {
      text += more;
      return;
    }
    ++left_out;
    news_left_out += is_news ? 1 : 0;
  };
  for (const std::string& error : report.Texts(Notice::Level::kError))
    add("- **invalid** " + Prose(error) + "\n", true);
  std::vector<Entry> entries = EntriesOf(report);
  const std::vector<Ranking> rankings = RankVariants(entries);
  entries = WorstFirst(std::move(entries));
  const auto is_news = [](const Entry& entry) {
    return entry.verdict != Verdict::kSkipped && !entry.messages.empty();
  };
  const bool several_executables =
      std::any_of(entries.begin(), entries.end(), [&](const Entry& entry) {
        return entry.row.id.executable != entries.front().row.id.executable;
      });
  for (const Verdict verdict :
       {Verdict::kInvalid, Verdict::kFail, Verdict::kUnsure, Verdict::kPass}) {
    for (const CauseGroup& group : GroupByCause(entries, verdict)) {
      add(NewsOf(group, report.strict ? std::max(verdict, Verdict::kFail) : verdict), true);
      for (const Change* change : group.changes) add(FindingsOf(*change), true);
    }
    for (const Entry& entry : entries) {
      if (entry.own_verdict != verdict || !is_news(entry)) continue;
      const Entry rest = WithoutCauses(entry);
      if (is_news(rest) || !rest.own_counters().empty())
        add(NewsOf(rest, several_executables), true);
    }
  }
  for (const std::string& reason : report.Texts(Notice::Level::kUnsure))
    add("- **unsure** " + Prose(reason) + "\n", true);
  for (const std::string& warning : report.Texts(Notice::Level::kWarning))
    add("- **warning** " + Prose(warning) + "\n", true);

  const auto quiet = std::count_if(entries.begin(), entries.end(), std::not_fn(is_news));
  if (quiet > 0) {
    const bool has_counters = std::any_of(entries.begin(), entries.end(), [](const Entry& entry) {
      return !CountersOf(entry).empty();
    });
    text += fmt::format(
        "\n<details><summary>{} with nothing to report</summary>\n\n"
        "| Name | Verdict | Old | New | Change |{}\n|---|---|--:|--:|--:|{}\n",
        CountOf(static_cast<std::uint64_t>(quiet), "row"), has_counters ? " Counters |" : "",
        has_counters ? "---|" : "");
    for (const Entry& entry : entries) {
      if (!is_news(entry)) add(LineOf(entry), false);
    }
    text += "\n</details>\n";
  }
  for (const Ranking& ranking : rankings) {
    if (const std::string table = TableOf(ranking); text.size() + table.size() <= kMostBytes)
      text += table;
  }
  if (left_out > 0) {
    text += fmt::format(
        "\nLeft out for size: {} with findings and {} without. The HTML report has all.\n",
        CountOf(news_left_out, "row"), left_out - news_left_out);
  }
  return text;
}

}  // namespace kernelgate::internal
