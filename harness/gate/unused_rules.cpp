#include "gate/unused_rules.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace kernelgate::internal {
namespace {

constexpr std::array kWhereNamesAre = {
    "--benchmark_list_tests shows them", "--gtest_list_tests shows them",
    "a program's is that of its file, or --name", "check its spelling"};
constexpr std::string_view kRuleFor = "The rule for";

// Until a row is measured, a misspelt metric cannot be told from a counter of the benchmark's own.
void WarnIfUnknown(const std::vector<Limit>& limits, Report& report) {
  for (const Limit& limit : limits) {
    if (KnownUnit(limit.metric)) continue;
    report.warnings.push_back(fmt::format(
        "'{}' names no metric of kernelgate's, so on a GPU it needs a counter of that name.{}",
        limit.text, DidYouMean(limit.metric, Metric::Names())));
  }
}

}  // namespace

bool IsAboutUnmatchedRule(const std::string& warning) { return StartsWith(warning, kRuleFor); }

void ReportUnusedLimits(const Gate& gate, const Catalogue& catalogue, Report& report) {
  for (const Limit& limit : gate.limits) {
    if (NeedsGpu(limit) && !catalogue.any_on_gpu) {
      report.errors.push_back(
          fmt::format("The limit '{}' needs a GPU benchmark, and there is none. Use "
                      "kernelgate::OnGpu and Measure, or limit real_time.",
                      limit.text));
    }
  }
  if (report.gpu_skipped) WarnIfUnknown(gate.limits, report);
  for (const Rule& rule : gate.rules) {
    const std::string parent = catalogue.of == Catalogue::Of::kTests
                                   ? rule.match.substr(0, rule.match.rfind('/'))
                                   : rule.match;
    if (std::none_of(catalogue.names.begin(), catalogue.names.end(), [&](const std::string& name) {
          return MatchesGlob(rule.match, name) || MatchesGlob(parent, name);
        })) {
      // For one executable only a warning, as a file may serve several.
      (catalogue.of == Catalogue::Of::kResults ? report.doubts : report.warnings)
          .push_back(fmt::format(
              "{} '{}' matches nothing. A pattern must match a whole name; {}.{}", kRuleFor,
              rule.match, kWhereNamesAre.at(static_cast<std::size_t>(catalogue.of)),
              DidYouMean(rule.match, catalogue.names)));
    } else if (report.gpu_skipped) {
      WarnIfUnknown(rule.limits, report);
    }
  }
}

}  // namespace kernelgate::internal
