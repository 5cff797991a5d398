#include "gate/comparison.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <unordered_map>

namespace kernelgate::internal {
namespace {

// What a file does not record is not asked for.
bool Agree(std::string_view a, std::string_view b) { return a.empty() || b.empty() || a == b; }

bool AgreesWithAny(std::string_view value, const std::set<std::string_view>& values) {
  return value.empty() || values.empty() || values.count(value) > 0;
}

std::set<std::string_view> Executables(const Report& report) {
  std::set<std::string_view> names;
  for (const Row& row : report.rows) names.insert(row.executable);
  names.erase("");
  return names;
}

bool IsUsable(const Series& series) {
  return !series.Has(Verdict::kInvalid) && !series.Has(Verdict::kSkipped) &&
         std::all_of(series.rows.begin(), series.rows.end(),
                     [](const Row* row) { return row->times || row->gpu; });
}

class Comparer {
 public:
  Comparer(const Report& baseline, const Policy& policy, Scope scope, Report& report)
      : policy_(policy),
        scope_(scope),
        report_(report),
        before_(GroupRows(baseline.rows)),
        executables_(Executables(report)),
        ignore_executable_(executables_.size() <= 1 && Executables(baseline).size() <= 1),
        answered_(before_.size()) {
    for (std::size_t i = 0; i < before_.size(); ++i) by_name_.emplace(before_[i].name, i);
    for (const Row& row : report.rows) gpus_.insert(row.gpu_name());
    gpus_.erase("");
  }

  void Run() {
    bool any_usable = false;
    for (const Series& after : GroupRows(report_.rows)) {
      any_usable = any_usable || IsUsable(after);
      Place(after);
    }
    for (std::size_t i = 0; i < before_.size(); ++i) {
      if (!answered_[i] && IsUsable(before_[i])) Miss(before_[i]);
    }
    for (Change& change : report_.changes) {
      change.accepted = change.verdict() != Verdict::kPass &&
                        change.verdict() != Verdict::kInvalid && policy_.Accepts(change.name);
    }
    if (any_usable && !any_pair_) ReportNoPair();
  }

 private:
  void Place(const Series& after) {
    const Row& row = *after.rows.front();
    std::vector<std::size_t> namesakes;
    const Series* match = nullptr;
    const auto [first, last] = by_name_.equal_range(after.name);
    for (auto entry = first; entry != last; ++entry) {
      const Series& old = before_[entry->second];
      const Row& old_row = *old.rows.front();
      if (!ignore_executable_ && !Agree(old_row.executable, row.executable)) continue;
      if (!Agree(old.gpu(), after.gpu())) continue;
      namesakes.push_back(entry->second);
      const bool same_cache = !old_row.gpu || !row.gpu || old_row.gpu->cache == row.gpu->cache;
      // A baseline may hold rows of an earlier timer beside its own.
      if (same_cache && IsUsable(old) && (match == nullptr || old_row.timer == row.timer))
        match = &old;
    }
    // A row that now skips itself is as good as gone; an invalid one has its own verdict.
    const bool skips_itself = after.Has(Verdict::kSkipped) && !report_.gpu_skipped;
    if (!skips_itself && (match != nullptr || !IsUsable(after))) {
      for (const std::size_t i : namesakes) answered_[i] = true;
    }
    if (!IsUsable(after)) return;
    any_pair_ = any_pair_ || match != nullptr;
    if (match != nullptr) {
      report_.changes.push_back(ComparePair(*match, after, policy_));
      return;
    }
    Change& change = report_.changes.emplace_back(ChangeOf(after, Change::Kind::kNew));
    change.new_runs = after.Times();
    change.findings.emplace_back("The baseline has no valid row for it.");
  }

  // A test's own rows go wherever the test goes.
  bool WasLeftOut(const Row& row) const {
    const std::string executable(ignore_executable_ && !executables_.empty() ? *executables_.begin()
                                                                             : row.executable);
    return report_.left_out.count({executable, row.name}) > 0 ||
           (row.gpu &&
            report_.left_out.count({executable, row.name.substr(0, row.name.rfind('/'))}) > 0 &&
            row.name.find('.') != std::string::npos);
  }

  void Miss(const Series& old) {
    const Row& row = *old.rows.front();
    if (!AgreesWithAny(old.gpu(), gpus_)) return;
    if (scope_ == Scope::kOwnExecutables && !ignore_executable_ &&
        !AgreesWithAny(row.executable, executables_)) {
      return;
    }
    if (WasLeftOut(row)) {
      any_pair_ = true;  // The baseline fits; the filter has only chosen new rows.
      return;
    }
    // Without a GPU row now, nothing tells which model's rows to ask for.
    const bool model_unknown =
        gpus_.empty() && !old.gpu().empty() && (report_.gpu_skipped || !report_.left_out.empty());
    if (policy_.ignore_missing || model_unknown) return;
    Change& change = report_.changes.emplace_back(ChangeOf(old, Change::Kind::kMissing));
    change.old_runs = old.Times();
    change.findings.push_back(fmt::format(
        "It is in the baseline{}, but was not measured. If it is gone for good, pass --accept.",
        row.gpu && row.timer == Timer::kCupti ? fmt::format(" ({} cache)", Name(row.gpu->cache))
                                              : ""));
  }

  void ReportNoPair() {
    std::set<std::string_view> models;
    for (const Series& old : before_) models.insert(old.gpu());
    models.erase("");
    report_.changes.clear();
    report_.errors.push_back(fmt::format(
        "No row pairs with the baseline by name, executable, GPU and cache mode{}. Check its path, "
        "or make one with --update-baseline.",
        models.empty() ? "" : fmt::format("; it has rows for {}", fmt::join(models, ", "))));
  }

  const Policy& policy_;
  Scope scope_;
  Report& report_;
  std::vector<Series> before_;
  std::set<std::string_view> executables_;
  std::set<std::string_view> gpus_;
  bool ignore_executable_;
  std::unordered_multimap<std::string_view, std::size_t> by_name_;
  std::vector<bool> answered_;
  bool any_pair_ = false;
};

}  // namespace

void CompareWithBaseline(const Report& baseline, const Policy& policy, Scope scope,
                         Report& report) {
  Comparer(baseline, policy, scope, report).Run();
}

}  // namespace kernelgate::internal
