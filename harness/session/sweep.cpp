#include <sstream>

#include "formats/console.hpp"
#include "formats/ranking.hpp"
#include "formats/reports.hpp"
#include "session/judging.hpp"

namespace kernelgate::internal {

Sweep ReportSweep(const std::vector<Result>& results) {
  Report report;
  report.are_rivals = true;
  for (const Result& result : results) report.judged.push_back(ResultData::Of(result).judged);
  std::ostringstream text;
  PrintRowTable(report, text);
  PrintSummary(report, text);
  Sweep sweep = {text.str(), HtmlReport(report), {}};
  sweep.ratios.resize(results.size());
  const std::vector<Entry> entries = EntriesOf(report);
  for (const Ranking& ranking : RankVariants(entries, report.are_rivals)) {
    for (const Ranking::Variant& variant : ranking.variants) {
      for (const auto& [size, standing] : variant.by_size) {
        if (standing.entry == nullptr) continue;
        for (const Judged* one : standing.entry->row.observations)
          sweep.ratios.at(static_cast<std::size_t>(one - report.judged.data())) = standing.ratio;
      }
    }
  }
  return sweep;
}

}  // namespace kernelgate::internal
