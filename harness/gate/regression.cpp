// Weighs the findings about two rows against each other. A row's change is the worst of them.

#include "gate/regression.hpp"

#include <algorithm>

#include "gate/allowance.hpp"
#include "gate/causes.hpp"

namespace kernelgate::internal {
namespace {

using Moved = Change::Kind;
using Aspect = Finding::Aspect;

// The host's time for work that ran once holds compiling and loading, so its fall proves nothing.
bool CanMakeBetter(const Finding& finding, const Sides& sides) {
  return (finding.aspect == Aspect::kTime || finding.aspect == Aspect::kHostTime) &&
         (IsSampled(sides.new_run.origin()) || !IncludesTheHost(finding.metric));
}

// A benchmark is judged as a whole. A test, program or range holds unrelated work, in which one
// kernel's loss would drown.
void AddKernels(const Sides& sides, const Terms& terms, std::vector<WorkPair>& pairs,
                std::vector<Finding>& findings) {
  if (terms.Ignores("kernel_time") || terms.Ignores("gpu_time") || terms.Ignores("real_time"))
    return;
  for (WorkPair& pair : pairs) {
    if (!pair.shift || pair.after->key.kind != ActivityKind::kKernel) continue;
    Shift shift = *pair.shift;
    if (shift.rise() <= std::max(shift.allowed, terms.tolerance.Of(shift.from))) continue;
    const bool is_judged = !IsSampled(sides.new_run.origin());
    if (!is_judged && !shift.IsClearlyWorse()) continue;
    if (!is_judged) {
      shift.kind = Moved::kSame;
      shift.wants_more_runs = false;
    }
    if (pair.name.empty()) NamePairs(pairs);
    findings.push_back(
        {shift.kind, DescribeShift("kernel_time[" + pair.name + "]", Unit::kSeconds, shift, sides),
         Aspect::kKernel, pair.name, shift});
  }
}

// Nobody waits for a kernel's count, so more work is fine where it takes less time.
void AllowWorkIfFaster(const Sides& sides, std::vector<Finding>& findings) {
  double entries = 1;  // The factor by which a range is entered more often.
  bool host_is_slower = false;
  for (const Finding& one : findings) {
    if (one.metric == "entry_count" && one.shift.from > 0) entries = one.shift.to / one.shift.from;
    // The launches may cost the host more than the GPU gains, even within the host's tolerance.
    if (one.aspect == Aspect::kHostTime &&
        one.shift.rise() - one.shift.noise > kToleranceOfKernel.amount)
      host_is_slower = true;
  }
  bool is_faster = false;
  bool seems_faster = false;
  bool may_prove_faster = false;
  for (const Finding& time : findings) {
    if (!CanMakeBetter(time, sides) || (entries > 1 && time.shift.to * entries >= time.shift.from))
      continue;
    is_faster = is_faster || (time.kind == Moved::kBetter && time.shift.knows_noise);
    seems_faster =
        seems_faster || (!time.shift.knows_noise && -time.shift.rise() > time.shift.allowed);
    may_prove_faster = may_prove_faster || time.shift.may_prove_better;
  }
  for (Finding& work : findings) {
    const bool is_more = work.kind == Moved::kRegressed || work.kind == Moved::kUnsure;
    if ((work.aspect != Aspect::kWork && work.aspect != Aspect::kKernel) || !is_more) continue;
    if (is_faster && host_is_slower) {
      work.text += ", which is faster on the GPU, but slower on the host";
    } else if (is_faster) {
      work.kind = Moved::kSame;
      work.shift.wants_more_runs = false;
      work.text += ", which passes as the row is faster";
    } else if (seems_faster || may_prove_faster) {
      work.kind = Moved::kUnsure;
      work.shift.wants_more_runs = may_prove_faster;
      work.text += ", and the row seems faster, but that is not confirmed";
    }
  }
}

// Any other fall is only pointed out.
void LetOnlyTimesMakeBetter(const Sides& sides, std::vector<Finding>& findings) {
  for (Finding& one : findings) {
    if (CanMakeBetter(one, sides)) continue;
    if (one.shift.rise() < 0 && one.kind == Moved::kSame) one.shift.wants_more_runs = false;
    if (one.kind != Moved::kBetter) continue;
    one.kind = Moved::kSame;
    if (one.aspect == Aspect::kWork) one.text += ": check that no work was lost";
    if (one.aspect == Aspect::kHostTime) one.text.clear();
  }
}

// A row has one verdict, so what would sound like a milder one is left out. So is a time that only
// repeats the Time column.
std::vector<Finding> WorthShowing(std::vector<Finding> findings, Moved verdict) {
  const auto column = std::find_if(findings.begin(), findings.end(),
                                   [](const Finding& one) { return one.aspect == Aspect::kTime; });
  const Finding time = column != findings.end() ? *column : Finding{Moved::kSame};
  const auto is_hidden = [&](const Finding& one) {
    const bool is_part = one.aspect == Aspect::kHostTime ||
                         (one.aspect == Aspect::kKernel && one.kind != Moved::kRegressed);
    const bool repeats =
        is_part && time.kind != Moved::kSame && one.kind <= time.kind &&
        std::abs(one.shift.rise() - time.shift.rise()) < std::abs(time.shift.rise()) / 4;
    const bool is_only_noise = one.kind == Moved::kUnsure && !one.metric.empty() &&
                               (one.shift.change.low <= 0 || one.shift.rise() <= one.shift.allowed);
    return one.text.empty() || repeats ||
           (verdict >= Moved::kUnsure && one.kind < Moved::kUnsure) ||
           (verdict > Moved::kUnsure && is_only_noise);
  };
  findings.erase(std::remove_if(findings.begin(), findings.end(), is_hidden), findings.end());
  std::stable_sort(findings.begin(), findings.end(),
                   [](const Finding& a, const Finding& b) { return a.kind > b.kind; });
  return findings;
}

void Describe(const Sides& sides, const std::vector<Finding>& findings, std::vector<WorkPair> pairs,
              Change& change) {
  for (const Finding& finding : findings) change.findings.push_back(finding.text);
  if (findings.empty() || change.kind == Moved::kIncomparable) return;
  if (const Finding& first = findings.front();
      !first.metric.empty() && first.kind != Moved::kSame) {
    const double sign = first.is_mirrored ? -1 : 1;
    change.headline = {first.aspect == Aspect::kKernel ? "kernel_time" : first.metric,
                       sign * first.shift.from, sign * first.shift.to};
  }
  NamePairs(pairs);
  if (change.kind != Moved::kSame) change.causes = FindCauses(sides, findings, pairs, change.kind);
  change.breakdown = SideBySide(pairs);
}

}  // namespace

Change CompareRows(const Row& before, const Row& after, const Terms& terms, Design design) {
  const Sides sides{before, after, design};
  std::vector<Finding> findings = CompareMetrics(sides, terms);
  std::vector<WorkPair> pairs = PairWork(sides);
  AddKernels(sides, terms, pairs, findings);
  LetOnlyTimesMakeBetter(sides, findings);
  AllowWorkIfFaster(sides, findings);

  Change change = ChangeOf(after, Moved::kSame);
  bool wants_more_runs = false;
  for (const Finding& finding : findings) {
    change.kind = std::max(change.kind, finding.kind);
    wants_more_runs = wants_more_runs || finding.shift.wants_more_runs;
    change.is_clearly_worse = change.is_clearly_worse ||
                              (finding.kind >= Moved::kUnsure && finding.shift.IsClearlyWorse());
  }
  if (wants_more_runs && change.kind <= Moved::kUnsure) change.rerun = after.id.case_name();
  change.runs = after.Runs();
  change.is_traced_part = IsTracedPart(sides.new_run.origin());
  change.old_runs = before.Times();
  change.new_runs = after.Times();
  Describe(sides, WorthShowing(std::move(findings), change.kind), std::move(pairs), change);
  return change;
}

Change ChangeOf(const Row& row, Change::Kind kind) {
  Change change(kind);
  change.executable = row.id.executable;
  change.name = row.label;
  change.gpu = row.id.gpu;
  return change;
}

}  // namespace kernelgate::internal
