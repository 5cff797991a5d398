#include "formats/entries.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/statistics.hpp"

namespace kernelgate::internal {
namespace {

std::optional<double> Median(const std::vector<double>& values) {
  return values.empty() ? std::nullopt : std::optional(Quantile(values, 0.5));
}

Entry EntryOf(Series series) {
  Entry entry;
  entry.name = series.name;
  entry.typical = &series.Typical();
  entry.executable = entry.typical->executable;
  entry.gpu = series.gpu();
  entry.runs = series.Times();
  // Reruns repeat a failure with slightly other figures, so only the worst row speaks.
  const Row& worst =
      **std::max_element(series.rows.begin(), series.rows.end(),
                         [](const Row* a, const Row* b) { return a->verdict < b->verdict; });
  entry.verdict = worst.verdict;
  if (!worst.reason.empty()) entry.messages.push_back(worst.reason);
  for (const Check& check : worst.checks) {
    if (check.verdict == Verdict::kPass) continue;
    AddOnce({check.message}, entry.messages);
    AddOnce(check.evidence, entry.details);
  }
  entry.series = std::move(series);
  return entry;
}

}  // namespace

std::optional<double> Entry::time() const { return Median(runs); }

std::optional<double> Entry::old_time() const {
  return change != nullptr ? Median(change->old_runs) : std::nullopt;
}

std::optional<double> Entry::change_pct() const {
  if (!time() || !old_time() || change->kind == Change::Kind::kIncomparable) return std::nullopt;
  return 100 * (*time() / *old_time() - 1);
}

std::string_view Entry::status() const {
  if (verdict != Verdict::kPass || change == nullptr || change->kind == Change::Kind::kSame)
    return Name(verdict);
  return change->accepted ? "waived" : Name(change->kind);
}

std::vector<Entry> EntriesOf(const Report& report) {
  std::vector<Entry> entries;
  std::map<std::tuple<std::string, std::string, std::string>, std::size_t> places;
  for (Series& series : GroupRows(report.rows)) {
    const Entry& entry = entries.emplace_back(EntryOf(std::move(series)));
    places.try_emplace({entry.executable, entry.name, entry.gpu}, entries.size() - 1);
  }
  for (const Change& change : report.changes) {
    const auto [place, is_new] =
        places.try_emplace({change.executable, change.name, change.gpu}, entries.size());
    if (is_new)
      entries.push_back({change.name, change.executable, change.gpu, {}, {}, {}, {}, {}, {}, {}});
    Entry& entry = entries[place->second];
    if (entry.change == nullptr || change.kind > entry.change->kind) entry.change = &change;
    const bool fails_strictly = report.strict && change.verdict() == Verdict::kUnsure;
    entry.verdict = std::max(entry.verdict, fails_strictly ? Verdict::kFail : change.verdict());
    AddOnce(change.findings, entry.messages);
    AddOnce(change.causes, entry.details);
  }
  std::vector<std::pair<std::tuple<bool, Verdict, bool, double>, std::size_t>> order;
  order.reserve(entries.size());
  for (const Entry& entry : entries) {
    order.push_back({{entry.verdict != Verdict::kSkipped, entry.verdict, !entry.messages.empty(),
                      entry.change_pct().value_or(0)},
                     order.size()});
  }
  std::stable_sort(order.begin(), order.end(),
                   [](const auto& a, const auto& b) { return a.first > b.first; });
  std::vector<Entry> sorted;
  sorted.reserve(entries.size());
  for (const auto& place : order) sorted.push_back(std::move(entries[place.second]));
  return sorted;
}

}  // namespace kernelgate::internal
