#include "gate/comparison.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "gate/regression.hpp"

namespace kernelgate::internal {
namespace {

// What a file does not record is not asked for.
bool Agree(const std::string& a, const std::string& b) { return a.empty() || b.empty() || a == b; }

std::set<std::string> Recorded(const std::vector<Row>& rows, std::string RowId::*part) {
  std::set<std::string> values;
  for (const Row& row : rows) values.insert(row.id.*part);
  values.erase("");
  return values;
}

bool HasFailure(const Row& row, Verdict verdict) {
  return row.failure() != nullptr && row.failure()->verdict() == verdict;
}

int MethodOf(const Row& row) {
  const std::optional<GpuDetails>& gpu = row.Typical().gpu;
  return gpu ? gpu->method : kMethod;
}

bool IsNamedAfterScript(const Row& row) {
  return !row.Typical().interpreter.empty() && row.id.name == row.id.executable;
}

// The --name that rows of ranges were measured under, if any.
std::string CommandNameOf(const std::vector<Row>& rows) {
  for (const Row& row : rows) {
    const std::size_t at = row.id.executable.find(kBeforeCommandName);
    if (row.Typical().origin() == Origin::kRange && at != std::string::npos)
      return row.id.executable.substr(at + 1);
  }
  return "";
}

std::vector<Row> RowsThatRan(const Report& report) {
  std::vector<Row> rows = GroupIntoRows(report.judged);
  const auto is_code = [](const Row& row) { return row.Typical().origin() == Origin::kCode; };
  rows.erase(std::remove_if(rows.begin(), rows.end(), is_code), rows.end());
  return rows;
}

class Comparer {
 public:
  Comparer(const Report& baseline, const Policy& policy, const Scope& scope, Report& report)
      : baseline_(baseline), policy_(policy), scope_(scope), report_(report) {
    for (const Row& row : after_) {
      ran_.insert(row.id.case_name());
      latest_method_ = std::max(latest_method_, MethodOf(row));
    }
    // Two files that are given side by side may hold two versions of a script.
    if (scope.of == Scope::Of::kAllExecutables && before_.size() == 1 && after_.size() == 1 &&
        IsNamedAfterScript(before_[0]) && IsNamedAfterScript(after_[0]))
      before_[0].id.name = after_[0].id.name;
    for (const Row& row : before_) {
      by_name_.emplace(std::pair(row.id.name, row.id.occurrence), &row);
      if (row.failure() != nullptr) broken_cases_.emplace(row.id.case_name(), &row);
      if (!row.id.gpu.empty()) old_gpus_[ExecutableOf(row.id)].insert(row.id.gpu);
    }
  }

  void Run() {
    for (const Row& row : after_) Place(row);
    for (const Row& row : before_) {
      if (answered_.count(&row) == 0 && row.failure() == nullptr) Miss(row);
    }
    const bool any_measured = std::any_of(after_.begin(), after_.end(),
                                          [](const Row& row) { return row.failure() == nullptr; });
    // An old program may have had nothing to run, as the filter chose only what is new.
    const bool had_nothing_to_run =
        before_.empty() && (scope_.of == Scope::Of::kOldProgram || !baseline_.left_out.empty());
    if (any_measured && (!fits_ || is_for_other_gpus_) && !had_nothing_to_run) ReportNoPair();
    if (!before_.empty() || !after_.empty()) WarnOfUnusedWaivers();
    RemarkOnSharedSetUp();
  }

 private:
  std::string ExecutableOf(const RowId& id) const { return one_executable_ ? "" : id.executable; }

  // CPU rows pair on any machine, so they do not show that a baseline suits this GPU.
  bool HasOnlyOtherGpus(const RowId& id) const {
    const auto found = old_gpus_.find(ExecutableOf(id));
    return !id.gpu.empty() && found != old_gpus_.end() && found->second.count(id.gpu) == 0;
  }

  // The baseline's rows of the same name, executable and GPU, in any cache mode.
  std::vector<const Row*> Candidates(const RowId& id) const {
    std::vector<const Row*> found;
    for (auto [at, end] = by_name_.equal_range({id.name, id.occurrence}); at != end; ++at) {
      const RowId& old = at->second->id;
      if ((one_executable_ || Agree(old.executable, id.executable)) && Agree(old.gpu, id.gpu))
        found.push_back(at->second);
    }
    return found;
  }

  // A baseline may hold rows of another timer or cache mode, or ones that gave no measurement.
  const Row* BestMatch(const std::vector<const Row*>& candidates, const Row& row) const {
    const ObservationData& run = row.Typical();
    std::map<std::pair<bool, bool>, const Row*> ranked;
    for (const Row* old : candidates) {
      const ObservationData& old_run = old->Typical();
      const bool same_cache = !old_run.gpu || !run.gpu || old->id.cache == row.id.cache;
      const bool had_no_gpu = baseline_.gpu_skipped && HasFailure(*old, Verdict::kSkipped);
      // One that always failed has no time to lose, and the change may be its cure.
      const bool failed_at_times = HasFailure(*old, Verdict::kFail) &&
                                   old->failure() != old->parent_failure && old_run.times;
      if (same_cache && (old->failure() == nullptr || HasFailure(*old, Verdict::kInvalid) ||
                         had_no_gpu || failed_at_times))
        ranked[{old->failure() == nullptr, old_run.timer == run.timer}] = old;
    }
    return ranked.empty() ? nullptr : ranked.rbegin()->second;
  }

  void Place(const Row& row) {
    // A row that now skips itself is as good as gone. Any other failure is a verdict of its own.
    if (HasFailure(row, Verdict::kSkipped) && !report_.gpu_skipped) return;
    const std::vector<const Row*> candidates = Candidates(row.id);
    const Row* const match = BestMatch(candidates, row);
    if (match != nullptr || row.failure() != nullptr)
      answered_.insert(candidates.begin(), candidates.end());
    if (row.failure() != nullptr) return;

    fits_ = fits_ || match != nullptr;
    is_for_other_gpus_ = is_for_other_gpus_ || (match == nullptr && HasOnlyOtherGpus(row.id));
    if (match != nullptr && match->failure() == nullptr) {
      Terms terms = policy_.TermsFor(row);
      LeaveOutLaterMetrics(*match, terms);
      return Add(CompareRows(*match, row, terms, scope_.design()), *match);
    }
    if (match == nullptr && scope_.of == Scope::Of::kOldProgram) ReportIfItsCaseBroke(row);
    Change change =
        ChangeOf(row, match != nullptr ? Change::Kind::kIncomparable : Change::Kind::kNew);
    change.new_runs = row.Times();
    change.findings = {match == nullptr ? "The baseline has no valid row for it."
                                        : "Its baseline is invalid: " + match->failure()->message +
                                              " Make that again, or pass --accept."};
    // The change that mends a broken benchmark must be able to pass.
    change.accepted = match != nullptr && policy_.Accepts(row.label);
    report_.changes.push_back(std::move(change));
  }

  // The change may be the cure, but the old side may also just lack a file or a build.
  void ReportIfItsCaseBroke(const Row& row) {
    const auto found = broken_cases_.find(row.id.case_name());
    if (found == broken_cases_.end() || policy_.Accepts(row.label)) return;
    const Row& old = *found->second;
    if (!one_executable_ && !Agree(old.id.executable, row.id.executable)) return;
    report_.Add(
        {Notice::Level::kUnsure,
         fmt::format("{} was not compared, as it failed or was skipped on the old side. Run "
                     "it there to see why, or pass --accept if this change mends it.",
                     row.label)});
  }

  bool Predates(const Row& old, const Metric& metric) {
    const MetricDefinition& definition = metric.definition();
    if (MethodOf(old) >= definition.first_method || metric.TryRead(old.Typical())) return false;
    if (definition.AppliesTo(old.Typical().origin()))
      report_.Warn(metric.name() + " is not compared, as the baseline predates it. Update it.");
    return true;
  }

  void LeaveOutLaterMetrics(const Row& old, Terms& terms) {
    for (const Metric& metric : CountsHeldByDefault()) {
      if (terms.HoldsByDefault(metric) && Predates(old, metric))
        terms.ignored.insert(metric.text());
    }
    std::vector<Metric>& requested = terms.requested;
    requested.erase(std::remove_if(requested.begin(), requested.end(),
                                   [&](const Metric& metric) { return Predates(old, metric); }),
                    requested.end());
  }

  void Add(Change change, const Row& old) {
    const Verdict verdict = change.verdict();
    if (verdict >= Verdict::kFail && MethodOf(old) < std::min(kMethodOfTimes, latest_method_))
      change.causes.push_back({"", "The baseline is from an earlier way of measuring. Update it."});
    change.accepted =
        verdict != Verdict::kPass && verdict != Verdict::kInvalid && policy_.Accepts(change.name);
    report_.changes.push_back(std::move(change));
  }

  bool IsOfThisCommand(const Row& old) const {
    return std::pair(old.id.executable, old.id.name) == scope_.row_of_command ||
           old.observations.front()->commands.count(scope_.command) > 0;
  }

  // An update leaves such rows alone, since other commands may share them.
  bool IsOfProgramThatDidNotRun(const RowId& old) const {
    return scope_.of == Scope::Of::kOwnExecutables && !one_executable_ && !old.executable.empty() &&
           !executables_.empty() && executables_.count(old.executable) == 0;
  }

  bool IsInScope(const Row& row) const {
    const RowId& old = row.id;
    const std::set<std::string>& gpus = gpus_.empty() ? scope_.gpus : gpus_;
    if (!old.gpu.empty() && (gpus.empty() ? report_.gpu_skipped : gpus.count(old.gpu) == 0))
      return false;
    return !IsOfProgramThatDidNotRun(old) || IsOfThisCommand(row);
  }

  void Miss(const Row& old) {
    if (!IsInScope(old)) return;
    const bool is_renamed = one_executable_ && !executables_.empty();
    if (report_.left_out.count(
            {is_renamed ? *executables_.begin() : old.id.executable, old.id.case_name()}) > 0) {
      fits_ = true;  // The filter may have chosen only new rows.
      return;
    }
    if (policy_.missing == Policy::Missing::kNone) return;
    if (policy_.missing == Policy::Missing::kOfCasesThatRan &&
        ran_.count(old.id.case_name()) == 0 && !IsOfThisCommand(old))
      return;
    Change change = ChangeOf(old, Change::Kind::kMissing);
    change.old_runs = old.Times();
    const bool has_cache = old.Typical().gpu && old.Typical().timer == Timer::kCupti;
    change.findings = {
        fmt::format("It is in the baseline{}, but was not measured. If it is gone for good, {}.",
                    has_cache ? fmt::format(" ({} cache)", Name(old.id.cache)) : "",
                    IsOfProgramThatDidNotRun(old.id)
                        ? fmt::format("delete the rows of {} from {}. If it is for another "
                                      "command, give this one a --name",
                                      old.id.executable, old.observations.front()->file)
                        : "pass --accept")};
    Add(std::move(change), old);
  }

  void ReportNoPair() {
    if (!fits_) report_.changes.clear();
    std::vector<std::string> causes = baseline_.Texts(Notice::Level::kError);
    for (const Row& old : before_) {
      if (old.failure() == nullptr) {
        const std::set<std::string> models = Recorded(before_, &RowId::gpu);
        return report_.AddError(
            Invalid(fmt::format("{} pairs with the baseline by name, executable, GPU and cache "
                                "mode. It has rows such as "
                                "{}{}{}. Check its path, or make one with --update-baseline.",
                                fits_ ? "On this GPU, no row" : "No row", old.label,
                                models.empty() ? "" : ", for ", fmt::join(models, ", "))));
      }
      causes.push_back(old.label + ": " + old.failure()->message);
    }
    const char* const what = scope_.of == Scope::Of::kOldProgram
                                 ? "The old program gave no valid row. "
                                 : "The baseline holds no valid row, so make it again. ";
    report_.AddError(Invalid(what + (causes.empty() ? "It is empty." : causes.front())));
  }

  void RemarkOnSharedSetUp() {
    const auto is_missing = [](const Change& one) { return one.kind == Change::Kind::kMissing; };
    if (std::none_of(report_.changes.begin(), report_.changes.end(), is_missing)) return;
    for (Change& change : report_.changes) {
      if (change.kind == Change::Kind::kRegressed && change.is_traced_part)
        change.causes.push_back({"", "a test is gone, so this one may now pay for shared set-up"});
    }
  }

  void WarnOfUnusedWaivers() {
    for (const std::string& glob : policy_.accept) {
      const auto matches = [&](const Row& row) { return MatchesGlob(glob, row.label); };
      if (std::none_of(before_.begin(), before_.end(), matches) &&
          std::none_of(after_.begin(), after_.end(), matches)) {
        report_.Warn("--accept '" + glob + "' matches no row. A pattern must match a whole name.");
      }
    }
  }

  const Report& baseline_;
  const Policy& policy_;
  const Scope& scope_;
  Report& report_;
  std::vector<Row> before_ = RowsThatRan(baseline_);
  const std::vector<Row> after_ = RowsThatRan(report_);
  const std::set<std::string> executables_ = Recorded(after_, &RowId::executable);
  const std::set<std::string> gpus_ = Recorded(after_, &RowId::gpu);
  // With one executable on each side, only its command's name matters.
  const bool one_executable_ = executables_.size() <= 1 &&
                               Recorded(before_, &RowId::executable).size() <= 1 &&
                               CommandNameOf(before_) == CommandNameOf(after_);
  std::set<std::string> ran_;
  std::multimap<std::pair<std::string, int>, const Row*> by_name_;
  std::map<std::string, std::set<std::string>> old_gpus_;  // By executable.
  std::map<std::string, const Row*> broken_cases_;         // Of the old side.
  std::set<const Row*> answered_;
  int latest_method_ = after_.empty() ? kMethod : 0;
  bool is_for_other_gpus_ = false;
  bool fits_ = false;  // Whether the baseline is one for these rows at all.
};

}  // namespace

void CompareWithBaseline(const Report& baseline, const Policy& policy, const Scope& scope,
                         Report& report) {
  Comparer(baseline, policy, scope, report).Run();
}

}  // namespace kernelgate::internal
