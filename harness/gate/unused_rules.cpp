#include "gate/unused_rules.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>

#include "base/text.hpp"
#include "gate/policy.hpp"
#include "result/hardware_counters.hpp"

namespace kernelgate::internal {
namespace {

// One executable only warns, as a file of rules may serve several. Results are all at hand.
void AddUnused(const Catalogue& catalogue, const std::string& text, Report& report) {
  const bool is_everything = catalogue.of == Catalogue::Of::kResults;
  report.Add({is_everything ? Notice::Level::kUnsure : Notice::Level::kWarning, text,
              Notice::Topic::kUnusedRule});
}

// A rule for "Suite.Test/measure" may match once "Suite.Test" runs.
void AddRulesForChildren(const Rules& rules, const std::vector<std::string>& parents,
                         std::set<const Rule*>& named) {
  std::vector<std::string> globs;
  for (const Rule& rule : rules.all()) globs.push_back(rule.match.substr(0, rule.match.rfind('/')));
  const GlobIndex index(globs);
  for (const std::string& parent : parents) {
    for (const std::size_t place : index.Matching(parent)) named.insert(&rules.all()[place]);
  }
}

void ReportUnmatchedNames(const Rules& rules, const Catalogue& catalogue, Report& report) {
  constexpr std::array kWhereNamesAre = {
      "--benchmark_list_tests shows them", "--gtest_list_tests or --collect-only shows them",
      "a program's is that of its file, or --name",
      "check its spelling, or pass --ignore-missing if its rows are elsewhere"};
  std::vector<std::string> names = catalogue.not_run;
  for (const Judged& one : report.judged) names.push_back(one->name);
  std::set<const Rule*> named;
  for (const std::string& name : names) {
    for (const Rule* rule : rules.Naming(name)) named.insert(rule);
  }
  AddRulesForChildren(rules, catalogue.possible_parents, named);

  // Our CTest functions have a test that holds each file against all the executables that use it.
  const bool may_be_for_others =
      catalogue.is_partial || std::getenv("KERNELGATE_CTEST_CHECKS_RULES") != nullptr;
  const bool is_everything = catalogue.of == Catalogue::Of::kResults && !catalogue.is_partial;
  int hints_left = 10;  // Each takes a pass over all names.
  for (const Rule& rule : rules.all()) {
    if (named.count(&rule) > 0) continue;
    report.Add(
        {is_everything ? Notice::Level::kError : Notice::Level::kWarning,
         fmt::format("The rule for '{}' matches nothing. A pattern must match a whole name; {}.{}",
                     rule.match, NameIn(kWhereNamesAre, catalogue.of),
                     hints_left-- > 0 ? DidYouMean(rule.match, names) : ""),
         may_be_for_others ? Notice::Topic::kUnusedRule : Notice::Topic::kUnmatchedRule});
  }
}

// Whether the glob would match the GPU in another case, or as whole words within its name.
bool NearlyMatches(const std::string& glob, const std::string& gpu) {
  const auto as_words = [](const std::string& text) {
    std::string words = " " + Lower(Trim(text)) + " ";
    std::replace(words.begin(), words.end(), '-', ' ');
    return words;
  };
  return MatchesGlob("*" + as_words(glob) + "*", as_words(gpu));
}

// A rule for another model is normal in a file for several. It is a mistake if it nearly matches,
// or if it leaves a row without any rule or limit.
void ReportUnmatchedGpus(const Gate& gate, const Catalogue& catalogue, Report& report) {
  std::set<std::string> gpus = catalogue.gpus;
  std::map<std::string, bool> leaves_row_ungated;  // By each glob that missed a row.
  for (const Judged& one : report.judged) {
    if (one->failure) continue;
    if (one->gpu) gpus.emplace(one->gpu_name());
    const bool is_ungated =
        one.checks.empty() && gate.rules.For(one->name, one->gpu_name()).empty();
    for (const Rule* rule : gate.rules.Naming(one->name)) {
      const bool is_for_cpu_row = one->timer == Timer::kBenchmark && catalogue.any_on_gpu;
      if (!is_for_cpu_row && !MatchesGlob(rule->gpu, one->gpu_name()))
        leaves_row_ungated[rule->gpu] |= is_ungated;
    }
  }
  for (const Rule& rule : gate.rules.all()) {
    const auto any_gpu = [&](auto matches) {
      return std::any_of(gpus.begin(), gpus.end(),
                         [&](auto& gpu) { return matches(rule.gpu, gpu); });
    };
    const bool is_near = any_gpu(NearlyMatches);
    const auto missed = leaves_row_ungated.find(rule.gpu);
    if (any_gpu(MatchesGlob) || (!is_near && missed == leaves_row_ungated.end())) continue;
    const std::string text = fmt::format(
        "'gpu: {}' matches nothing, so its rules had no effect. {}{}", rule.gpu,
        gpus.empty() ? "The rows name no GPU."
                     : fmt::format("The GPU is {}.", fmt::join(gpus, ", ")),
        is_near ? " A pattern must match the whole name, in its case, as \"*H100*\" does." : "");
    // A full name may be that of another model, as "NVIDIA H200" is beside "NVIDIA H200 NVL".
    if (is_near && !StartsWith(rule.gpu, "NVIDIA ")) {
      report.Add({Notice::Level::kError, text, Notice::Topic::kUnusedRule});
    } else if (is_near || missed->second) {
      AddUnused(catalogue, text, report);
    } else {
      report.Add({Notice::Level::kWarning, text, Notice::Topic::kUnusedRule});
    }
  }
}

// A CPU benchmark runs on no GPU, so no `gpu:` can match it.
void ReportGpuRulesForCpuRows(const Rules& rules, const Catalogue& catalogue, Report& report) {
  std::map<const Rule*, bool> names_only_cpu_rows;
  const auto note = [&](const std::string& name, bool is_cpu_row) {
    for (const Rule* rule : rules.Naming(name))
      names_only_cpu_rows.try_emplace(rule, true).first->second &= is_cpu_row;
  };
  std::set<std::string> unknown(catalogue.not_run.begin(), catalogue.not_run.end());
  for (const Judged& one : report.judged) {
    note(one->name, one->timer == Timer::kBenchmark);
    unknown.erase(one->name);
  }
  for (const std::string& name : unknown) note(name, false);
  for (const auto& [rule, only_cpu] : names_only_cpu_rows) {
    if (!only_cpu || MatchesGlob(rule->gpu, "")) continue;
    AddUnused(catalogue,
              fmt::format("The rule for '{}' had no effect: it has a 'gpu', but matches only CPU "
                          "benchmarks. Remove its 'gpu'.",
                          rule->match),
              report);
  }
}

// Any time may be some row's Time column, which is always held.
void ReportIdleIgnores(const Rules& rules, Report& report) {
  std::set<std::string> held = {kInstructions, "memcpy_count", "memcpy_bytes", "kernel_local_bytes",
                                "code_fp64"};
  for (const Metric& metric : CountsHeldByDefault()) held.insert(metric.text());
  for (const Rule& rule : rules.all()) {
    for (const Metric& metric : rule.compare) held.insert(metric.text());
    for (const Metric& metric : rule.ignore) {
      if (metric.unit() == Unit::kSeconds || held.count(metric.text()) > 0) continue;
      report.Add({Notice::Level::kWarning,
                  fmt::format("Ignoring {} has no effect, as neither the gate nor an earlier rule "
                              "compares it. Name the metric as the failure does.",
                              metric.text()),
                  Notice::Topic::kUnusedRule});
    }
  }
}

std::string NeedsGpuRow(const std::string& demand) {
  return fmt::format(
      "{} needs a GPU benchmark, and there is none. Use kernelgate::OnGpu and Measure, or "
      "real_time "
      "in its place.",
      demand);
}

std::string NeedsGpuRow(const Limit& limit) {
  return NeedsGpuRow("The limit '" + limit.text + "'");
}

// Until a row is measured, a misspelt metric cannot be told from a counter of the benchmark's own.
void WarnIfUnknown(const Limit& limit, Report& report) {
  if (!report.gpu_skipped || limit.metric.kind() != Metric::Kind::kOwnCounter) return;
  report.Warn(fmt::format("On a GPU, '{}' needs a counter of the benchmark's own. {}", limit.text,
                          ExplainUnknownMetric(limit.metric.text())));
}

}  // namespace

void ReportUnusedRules(const Gate& gate, const Catalogue& catalogue, Report& report) {
  for (const Limit& limit : gate.limits) {
    if (limit.metric.NeedsGpu() && !catalogue.any_on_gpu)
      report.AddError(Invalid(NeedsGpuRow(limit)));
    WarnIfUnknown(limit, report);
  }
  if (gate.rules.all().empty()) return;
  for (const Rule& rule : gate.rules.all()) {
    for (const Limit& limit : rule.limits) {
      if (rule.match == "*" && limit.metric.NeedsGpu() && !catalogue.any_on_gpu)
        AddUnused(catalogue, NeedsGpuRow(limit), report);
      WarnIfUnknown(limit, report);
    }
    for (const Metric& metric : rule.compare) {
      if (rule.match == "*" && metric.NeedsGpu() && !catalogue.any_on_gpu)
        AddUnused(catalogue, NeedsGpuRow("Comparing " + metric.text()), report);
    }
  }
  if (catalogue.any_on_gpu) ReportGpuRulesForCpuRows(gate.rules, catalogue, report);
  ReportIdleIgnores(gate.rules, report);
  ReportUnmatchedNames(gate.rules, catalogue, report);
  ReportUnmatchedGpus(gate, catalogue, report);
}

}  // namespace kernelgate::internal
