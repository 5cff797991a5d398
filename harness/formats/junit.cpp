#include <fmt/format.h>

#include <map>

#include "formats/entries.hpp"
#include "formats/markup.hpp"
#include "formats/reports.hpp"

namespace kernelgate::internal {
namespace {

std::string CaseOf(const Entry& entry) {
  std::string body;
  for (const auto* lines : {&entry.messages, &entry.details}) {
    for (const std::string& line : *lines) body += EscapeMarkup(line) + "\n";
  }
  const char* const element = entry.verdict == Verdict::kInvalid   ? "error"
                              : entry.verdict == Verdict::kFail    ? "failure"
                              : entry.verdict == Verdict::kSkipped ? "skipped"
                                                                   : nullptr;
  if (element != nullptr) {
    body = fmt::format("<{0} message=\"{1}\">{2}</{0}>", element,
                       EscapeMarkup(entry.messages.empty() ? "" : entry.messages.front()), body);
  } else if (!body.empty()) {
    body = fmt::format("<system-out>{}: {}</system-out>", entry.status(), body);
  }
  std::string properties;
  Values counters = entry.own_counters();
  counters.merge(entry.sizes());
  for (const auto& [name, value] : counters)
    properties += fmt::format(R"(<property name="{}" value="{}"/>)", EscapeMarkup(name), value);
  if (const std::optional<Estimate> time = entry.estimate(); time && IsWide(*time))
    properties += fmt::format(R"(<property name="time" value="{}"/>)", Format(*time));
  if (!properties.empty()) body = "<properties>" + properties + "</properties>" + body;
  // GitLab drops a case whose class and name repeat another's.
  const std::string suite =
      entry.row.id.executable.empty() ? "kernelgate" : entry.row.id.executable;
  return fmt::format(
      "<testcase classname=\"{}\" name=\"{}\" time=\"{:.9f}\">{}</testcase>\n",
      EscapeMarkup(entry.row.id.gpu.empty() ? suite : suite + "." + entry.row.id.gpu),
      EscapeMarkup(entry.row.label), entry.time().value_or(0), body);
}

}  // namespace

std::string JunitReport(const Report& report) {
  std::vector<Entry> entries = WorstFirst(EntriesOf(report));
  const auto add_cases = [&](const std::vector<std::string>& messages, Verdict verdict) {
    for (const std::string& message : messages) {
      entries.push_back(
          EntryOfRun(fmt::format("the run ({})", entries.size() + 1), verdict, {message}));
    }
  };
  add_cases(report.Texts(Notice::Level::kError), Verdict::kInvalid);
  add_cases(report.Texts(Notice::Level::kUnsure),
            report.strict ? Verdict::kFail : Verdict::kUnsure);

  std::map<Verdict, int> counts;
  std::string cases;
  for (const Entry& entry : entries) {
    ++counts[entry.verdict];
    cases += CaseOf(entry);
  }
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
      "<testsuite name=\"kernelgate\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\">\n"
      "{}</testsuite>\n</testsuites>\n",
      entries.size(), counts[Verdict::kFail], counts[Verdict::kInvalid], counts[Verdict::kSkipped],
      cases);
}

}  // namespace kernelgate::internal
