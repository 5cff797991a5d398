#include "command/report_shares.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

namespace kernelgate::internal {
namespace {

// "Add#2" belongs to "Add".
std::string WithoutOccurrence(const std::string& label) {
  const std::size_t mark = label.find_last_not_of("0123456789");
  if (mark == std::string::npos || label[mark] != '#') return label;
  return label.substr(0, label.find_last_not_of('#', mark) + 1);
}

// A run ends before the baseline is read or written once it finds no GPU, so a CPU row would pass
// without either.
void SkipForWantOfGpu(Judged& one) {
  if (one.verdict() >= Verdict::kSkipped) return;
  ObservationData seen = *one.observation;
  seen.failure = Failure(Failure::Kind::kNotTraced,
                         "The batch used no baseline, as its other benchmarks found no GPU. Run it "
                         "on a GPU, or choose only CPU benchmarks with ctest -R.");
  one.observation = Observation(std::move(seen));
}

void RequireComparison(const std::string& name, Report& share) {
  const bool is_compared = std::any_of(share.changes.begin(), share.changes.end(),
                                       [&](const Change& change) { return change.name == name; });
  if (!is_compared && share.Overall() < Verdict::kSkipped)
    share.AddError(Invalid(name + " was not held against the baseline, as the batch broke off. "
                                  "Run it again."));
}

}  // namespace

std::vector<Report> SplitIntoShares(const Report& whole, const std::vector<std::string>& names,
                                    BaselineUse baseline) {
  Report head;
  head.executable = whole.executable;
  head.versions = whole.versions;
  head.strict = whole.strict;
  head.gpu_skipped = whole.gpu_skipped;
  std::vector<Report> shares(names.size(), head);
  std::map<std::string, Report*> by_name;
  for (std::size_t i = 0; i < names.size(); ++i) by_name[names[i]] = &shares[i];
  const auto find_share = [&](const std::string& label) {
    auto found = by_name.find(label);
    if (found == by_name.end()) found = by_name.find(WithoutOccurrence(label));
    return found != by_name.end() ? found->second : nullptr;
  };
  const auto share_of = [&](const std::string& label) -> Report& {
    Report* const own = find_share(label);
    return own != nullptr ? *own : shares.front();
  };

  for (const Judged& one : whole.judged) {
    Judged& kept = share_of(one->name).judged.emplace_back(one);
    if (baseline != BaselineUse::kNone && whole.gpu_skipped) SkipForWantOfGpu(kept);
    // Such as the row of the program itself, where it died before its first benchmark.
    if (by_name.count(one->name) > 0 || one.verdict() < Verdict::kFail) continue;
    const Failure stray = Invalid(
        fmt::format("{}, which has no test: {}", one->name, fmt::join(one.Problems(), " ")));
    for (Report& share : shares) share.AddError(stray);
  }
  for (const Change& change : whole.changes) share_of(change.name).changes.push_back(change);
  for (const Notice& notice : whole.notices()) {
    if (Report* const own = notice.row.empty() ? nullptr : find_share(notice.row)) {
      own->Add(notice);
    } else {
      for (Report& share : shares) share.Add(notice);
    }
  }

  for (std::size_t i = 0; i < names.size(); ++i) {
    Report& share = shares[i];
    if (std::none_of(share.judged.begin(), share.judged.end(),
                     [&](const Judged& one) { return one->name == names[i]; })) {
      share.AddError(Invalid(names[i] +
                             " was listed, but the batch has no row for it. Mend any other error "
                             "here, and have the program run the benchmarks that it lists."));
    }
    if (baseline == BaselineUse::kCompare) RequireComparison(names[i], share);
  }
  return shares;
}

}  // namespace kernelgate::internal
