#include "result/report.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <map>

#include "kernelgate/error.hpp"

namespace kernelgate {

int ExitCode(Verdict verdict) {
  constexpr std::array kCodes = {0, 0, 77, 1, 2};
  return kCodes.at(static_cast<std::size_t>(verdict));
}

namespace internal {

std::string Check::Explanation() const {
  std::string text = message;
  for (const std::string& line : evidence) text += "\n          " + line;
  return text;
}

std::vector<std::string> Row::Problems() const {
  std::vector<std::string> problems;
  if (!reason.empty()) problems.push_back(reason);
  for (const Check& check : checks) {
    if (check.verdict != Verdict::kPass && check.message != reason) {
      problems.push_back(check.Explanation());
    }
  }
  return problems;
}

Verdict Report::Overall() const {
  if (!errors.empty() || rows.empty()) return Verdict::kInvalid;
  // A benchmark that skips itself does not hide that the others passed.
  const bool only_skips = std::all_of(
      rows.begin(), rows.end(), [](const Row& row) { return row.verdict == Verdict::kSkipped; });
  Verdict worst = doubts.empty() ? Verdict::kPass : Verdict::kUnsure;
  for (const Change& change : changes) worst = std::max(worst, change.verdict());
  if (strict && worst == Verdict::kUnsure) worst = Verdict::kFail;
  for (const Row& row : rows) {
    if (row.verdict != Verdict::kSkipped || gpu_skipped || only_skips)
      worst = std::max(worst, row.verdict);
  }
  return worst;
}

void Report::Merge(Report other) {
  std::map<int, int> numbers;
  for (const Row& row : other.rows) numbers[row.process] = 0;
  for (auto& number : numbers) number.second = processes++;
  for (Row& row : other.rows) {
    row.process = numbers.at(row.process);
    rows.push_back(std::move(row));
  }
  if (executable.empty()) executable = other.executable;
  if (versions.driver.empty()) versions = other.versions;
  date = std::max(date, other.date);
  std::move(other.changes.begin(), other.changes.end(), std::back_inserter(changes));
  AddOnce(other.doubts, doubts);
  AddOnce(other.errors, errors);
  AddOnce(other.warnings, warnings);
  left_out.merge(other.left_out);
  gpu_skipped = gpu_skipped || other.gpu_skipped;
}

void AddOnce(const std::vector<std::string>& more, std::vector<std::string>& lines) {
  for (const std::string& line : more) {
    if (std::count(lines.begin(), lines.end(), line) == 0) lines.push_back(line);
  }
}

constexpr std::array kVerdicts = {"pass", "unsure", "skipped", "fail", "invalid"};

std::string_view Name(Verdict verdict) { return kVerdicts.at(static_cast<std::size_t>(verdict)); }

Verdict ParseVerdict(std::string_view name) {
  const auto* const found = std::find(kVerdicts.begin(), kVerdicts.end(), name);
  if (found == kVerdicts.end()) throw Error("'" + std::string(name) + "' is not a verdict");
  return static_cast<Verdict>(found - kVerdicts.begin());
}

std::string_view Name(CacheMode cache) { return cache == CacheMode::kCold ? "cold" : "hot"; }

}  // namespace internal
}  // namespace kernelgate
