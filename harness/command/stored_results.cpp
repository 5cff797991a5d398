#include "command/stored_results.hpp"

#include <algorithm>
#include <future>
#include <set>
#include <sstream>

#include "base/files.hpp"
#include "formats/result_reader.hpp"
#include "gate/comparison.hpp"
#include "gate/stored.hpp"
#include "gate/unused_rules.hpp"

namespace kernelgate::internal {

Report CheckResults(const std::vector<std::filesystem::path>& paths, const Gate& gate) {
  Report report = ReadResults(paths);
  if (gate.limits.empty() && gate.rules.empty()) return report;
  std::set<std::string> names;
  Catalogue catalogue{{}, report.gpu_skipped, Catalogue::Of::kResults};
  for (Row& row : report.rows) {
    JudgeStoredRow(row, gate);
    names.insert(row.name);
    catalogue.any_on_gpu = catalogue.any_on_gpu || row.timer == Timer::kCupti;
  }
  for (const auto& left_out : report.left_out) names.insert(left_out.second);
  catalogue.names.assign(names.begin(), names.end());
  // One process could only warn of such rules. Here all results are at hand.
  report.warnings.erase(
      std::remove_if(report.warnings.begin(), report.warnings.end(), IsAboutUnmatchedRule),
      report.warnings.end());
  report.doubts.erase(
      std::remove_if(report.doubts.begin(), report.doubts.end(), IsAboutUnmatchedRule),
      report.doubts.end());
  ReportUnusedLimits(gate, catalogue, report);
  return report;
}

Report CompareResults(const std::filesystem::path& old_path, const std::filesystem::path& new_path,
                      const Gate& gate, const Policy& policy) {
  std::future<Report> old = std::async([&] { return ReadResults({old_path}); });
  Report report = CheckResults({new_path}, gate);
  report.changes.clear();  // Those of an earlier comparison.
  CompareWithBaseline(old.get(), policy, Scope::kEverything, report);
  return report;
}

std::vector<std::string> FindUnmatchedRules(const std::filesystem::path& names, const Gate& gate) {
  Catalogue catalogue{{}, true, Catalogue::Of::kResults};
  std::error_code ignored;
  for (const auto& file : std::filesystem::directory_iterator(names, ignored)) {
    if (file.path().extension() == ".tests") catalogue.of = Catalogue::Of::kTests;
    std::istringstream lines(ReadFile(file.path()));
    for (std::string name; std::getline(lines, name);) catalogue.names.push_back(name);
  }
  Report report;
  ReportUnusedLimits(gate, catalogue, report);
  report.doubts.insert(report.doubts.end(), report.warnings.begin(), report.warnings.end());
  return report.doubts;
}

}  // namespace kernelgate::internal
