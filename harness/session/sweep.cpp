#include <sstream>

#include "base/text.hpp"
#include "formats/console.hpp"
#include "formats/ranking.hpp"
#include "formats/reports.hpp"
#include "formats/variants.hpp"
#include "session/judging.hpp"

namespace kernelgate::internal {

Sweep ReportSweep(const std::vector<Result>& results) {
  Report report;
  report.are_rivals = true;
  for (const Result& result : results) report.judged.push_back(ResultData::Of(result).judged);
  const std::vector<Entry> entries = EntriesOf(report);
  std::map<const Entry*, Sweep::Row> ranked;
  for (const Ranking& ranking : RankVariants(entries, report.are_rivals)) {
    for (const Ranking::Variant& variant : ranking.variants) {
      for (const auto& [size, standing] : variant.by_size) {
        Sweep::Row& row = ranked[standing.entry];
        if (standing.kind <= Standing::Kind::kBehind) row = {"", standing.ratio, ranking.metric};
      }
    }
  }
  std::vector<Sweep::Row> rows(results.size());
  std::vector<std::string> left_out;
  for (const Entry& entry : entries) {
    if (ranked.count(&entry) == 0 && entry.time()) left_out.push_back(entry.row.label);
    ranked[&entry].variant = LabelWithoutParams(entry);
    for (const Judged* one : entry.row.observations)
      rows.at(static_cast<std::size_t>(one - report.judged.data())) = ranked[&entry];
  }
  if (!left_out.empty() && results.size() > 1) {
    report.Warn("Not ranked: " + ListOfFew(left_out) +
                ". Rivals come from measure, with the same keys in params, cache mode and time.");
  }
  std::ostringstream text;
  PrintRowTable(report, text);
  PrintSummary(report, text);
  return {text.str(), HtmlReport(report), std::move(rows)};
}

}  // namespace kernelgate::internal
