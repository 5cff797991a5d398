#include "result/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>

#include "base/text.hpp"

namespace kernelgate::internal {
namespace {

std::string WithLinesBelow(std::string text, const std::vector<std::string>& lines) {
  for (const std::string& line : lines) text += "\n          " + line;
  return text;
}

}  // namespace

const char* Name(Verdict verdict) { return NameIn(kVerdictNames, verdict); }
const char* Name(Change::Kind kind) { return NameIn(Change::kKindNames, kind); }

Check::Check(std::string its_limit, Verdict its_verdict, std::string its_message)
    : limit(std::move(its_limit)), verdict(its_verdict), message(std::move(its_message)) {}

std::string Check::Explanation() const { return WithLinesBelow(message, evidence); }

Verdict Judged::verdict() const {
  const std::optional<Failure>& failure = observation->failure;
  Verdict worst = failure ? failure->verdict() : Verdict::kPass;
  if (!observation->Uncertainties().empty()) worst = std::max(worst, Verdict::kUnsure);
  for (const Check& check : checks) worst = std::max(worst, check.verdict);
  return worst;
}

std::vector<std::string> Judged::Problems() const {
  std::vector<std::string> problems;
  if (const std::optional<Failure>& failure = observation->failure)
    problems.push_back(failure->message);
  for (const Check& check : checks) {
    // A limit that has no value because of the failure would only repeat it.
    const bool repeats = observation->failure && !check.value;
    if (check.verdict != Verdict::kPass && !repeats) problems.push_back(check.Explanation());
  }
  for (std::string& text : observation->Uncertainties()) problems.push_back(std::move(text));
  return problems;
}

Verdict Change::verdict() const {
  if (accepted || kind < Kind::kUnsure) return Verdict::kPass;
  if (kind == Kind::kIncomparable) return Verdict::kInvalid;
  return kind == Kind::kUnsure ? Verdict::kUnsure : Verdict::kFail;
}

std::vector<std::string> LinesOf(const Cause& cause) {
  if (cause.details.empty()) return {cause.summary};
  std::vector<std::string> lines = cause.details;
  lines.front().insert(0, cause.summary + ": ");
  return lines;
}

std::vector<std::string> Change::CauseLines() const {
  std::vector<std::string> lines;
  for (const Cause& cause : causes) {
    for (std::string& line : LinesOf(cause)) lines.push_back(std::move(line));
  }
  return lines;
}

std::string Change::Explanation() const {
  return WithLinesBelow(fmt::to_string(fmt::join(findings, "; ")), CauseLines());
}

void Report::Add(const Notice& notice) {
  if (noticed_.emplace(notice.level, notice.text).second) notices_.push_back(notice);
}

void Report::AddError(const Failure& failure) {
  const bool of_filter = failure.kind == Failure::Kind::kEmptyFilter;
  Add({Notice::Level::kError, failure.message,
       of_filter ? Notice::Topic::kEmptyFilter : Notice::Topic::kRun});
}

void Report::Forget(Notice::Topic topic) {
  noticed_.clear();
  for (const Notice& notice : std::exchange(notices_, {})) {
    if (notice.topic != topic) Add(notice);
  }
}

std::vector<std::string> Report::Texts(Notice::Level level) const {
  std::vector<std::string> texts;
  for (const Notice& notice : notices_) {
    if (notice.level == level) texts.push_back(notice.text);
  }
  return texts;
}

void Report::Merge(Report other) {
  std::map<int, int> numbers;
  for (const Judged& one : other.judged) numbers[one.process] = 0;
  for (auto& number : numbers) number.second = merged_processes_++;
  for (Judged& one : other.judged) {
    one.process = numbers.at(one.process);
    judged.push_back(std::move(one));
  }
  if (executable.empty()) executable = other.executable;
  if (versions.driver.empty()) versions = other.versions;
  if (other.commit.date >= commit.date) {
    commit = other.commit;
    old_commit = other.old_commit;
  }
  date = std::max(date, other.date);
  std::move(other.changes.begin(), other.changes.end(), std::back_inserter(changes));
  for (const Notice& notice : other.notices_) Add(notice);
  left_out.merge(other.left_out);
  gpu_skipped = gpu_skipped || other.gpu_skipped;
}

Verdict Report::Overall() const {
  if (judged.empty() || !Texts(Notice::Level::kError).empty()) return Verdict::kInvalid;
  Verdict worst = Texts(Notice::Level::kUnsure).empty() ? Verdict::kPass : Verdict::kUnsure;
  for (const Change& change : changes) worst = std::max(worst, change.verdict());
  std::size_t skipped = 0;
  for (const Judged& one : judged) {
    const Verdict verdict = one.verdict();
    if (verdict == Verdict::kSkipped) {
      ++skipped;
    } else {
      worst = std::max(worst, verdict);
    }
  }
  const bool has_unmatched_rule = std::any_of(notices_.begin(), notices_.end(), [](auto& notice) {
    return notice.topic == Notice::Topic::kUnmatchedRule;
  });
  if (strict && (worst == Verdict::kUnsure || has_unmatched_rule))
    worst = std::max(worst, Verdict::kFail);
  // A benchmark that skips itself does not hide that the others passed.
  const bool is_skipped = skipped == judged.size() || (skipped > 0 && gpu_skipped);
  return is_skipped ? std::max(worst, Verdict::kSkipped) : worst;
}

}  // namespace kernelgate::internal
