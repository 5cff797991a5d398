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

void AddOnce(const std::vector<std::string>& more, std::vector<std::string>& lines) {
  for (const std::string& line : more) {
    if (std::count(lines.begin(), lines.end(), line) == 0) lines.push_back(line);
  }
}

Entry EntryOfRow(const Row& row) {
  const Judged& worst = row.Worst();
  Entry entry{row, worst.verdict(), &row.Typical(), nullptr, row.Times()};
  if (const std::optional<Failure>& failure = worst->failure)
    entry.messages.push_back(failure->message);
  for (const Check& check : worst.checks) {
    if (check.verdict == Verdict::kPass) continue;
    entry.messages.push_back(check.message);
    entry.details.insert(entry.details.end(), check.evidence.begin(), check.evidence.end());
  }
  AddOnce(worst->Uncertainties(), entry.messages);
  return entry;
}

// The row with only the observations of its newest date, if it has several dates.
std::optional<Row> NewestPart(const Row& row) {
  const auto [oldest, newest] =
      std::minmax_element(row.observations.begin(), row.observations.end(),
                          [](auto* a, auto* b) { return a->When() < b->When(); });
  if (row.observations.empty() || (*oldest)->When() == (*newest)->When()) return std::nullopt;
  Row part = row;
  part.observations.clear();
  for (const Judged* one : row.observations) {
    if (one->When() == (*newest)->When()) part.observations.push_back(one);
  }
  return part;
}

// Results of several dates are a history, unless one comparison took them all as its runs.
void ShowNewest(Entry& entry) {
  const std::optional<Row> newest = NewestPart(entry.row);
  if (!newest || (entry.change != nullptr && entry.change->new_runs == entry.runs)) return;
  entry.typical = &newest->Typical();
  entry.runs = newest->Times();
  for (const Change* change : entry.changes) {
    if (change->new_runs == entry.runs) entry.change = change;
  }
}

}  // namespace

std::optional<double> Entry::time() const {
  const Failure* const failure = row.failure();
  const bool is_wrong = failure != nullptr && failure != row.parent_failure &&
                        failure->kind == Failure::Kind::kFailed;
  return is_wrong ? std::nullopt : Median(runs);
}

std::optional<Estimate> Entry::estimate(const std::string& metric) const {
  if (!time()) return std::nullopt;
  const std::optional<Reading> read = Metric(metric).TryRead(*typical);
  if (!read) return std::nullopt;
  const double value = metric == "real_time" ? time().value_or(0) : read->value;
  return Estimate{value, read->low * value / read->value, read->high * value / read->value};
}

std::optional<double> Entry::old_time() const {
  return change != nullptr ? Median(change->old_runs) : std::nullopt;
}

std::optional<double> Entry::change_pct() const {
  const std::optional<double> now = time();
  const std::optional<double> before = old_time();
  if (!now || !before || change->kind == Change::Kind::kIncomparable) return std::nullopt;
  return 100 * (*now / *before - 1);
}

std::optional<double> Entry::headline_pct() const {
  if (change == nullptr || !change->headline) return change_pct();
  const Change::Headline& moved = *change->headline;
  return moved.before > 0 ? std::optional(100 * (moved.after / moved.before - 1)) : std::nullopt;
}

std::string_view Entry::status() const {
  if (verdict != Verdict::kPass || change == nullptr || change->kind == Change::Kind::kSame)
    return Name(verdict);
  return change->accepted ? "waived" : Name(change->kind);
}

std::optional<double> Entry::ValueOf(const char* metric) const {
  const std::optional<Reading> reading =
      typical != nullptr ? Metric(metric).TryRead(*typical) : std::nullopt;
  return reading ? std::optional(reading->value) : std::nullopt;
}

Values Entry::own_counters() const { return typical != nullptr ? OwnCounters(*typical) : Values(); }

Values Entry::sizes() const {
  if (typical != nullptr && typical->origin() == Origin::kCode) return typical->values;
  Values used;
  for (const char* metric : {"peak_bytes", "leaked_bytes"}) {
    if (const double bytes = ValueOf(metric).value_or(0); bytes > 0) used[metric] = bytes;
  }
  return used;
}

Entry EntryOfRun(const std::string& name, Verdict verdict, std::vector<std::string> messages) {
  return {{{"", name, "", "", CacheMode::kCold, 1}, name, {}},
          verdict,
          nullptr,
          nullptr,
          {},
          std::move(messages)};
}

std::vector<Entry> EntriesOf(const Report& report) {
  std::vector<Entry> entries;
  std::map<std::tuple<std::string, std::string, std::string>, std::size_t> places;
  for (const Row& row : GroupIntoRows(report.judged)) {
    places.try_emplace({row.id.executable, row.label, row.id.gpu}, entries.size());
    entries.push_back(EntryOfRow(row));
  }
  for (const Change& change : report.changes) {
    // A row that skipped itself has no GPU, while its "missing" change names the baseline's.
    auto place = places.find({change.executable, change.name, ""});
    if (place == places.end() || change.kind != Change::Kind::kMissing)
      place =
          places.try_emplace({change.executable, change.name, change.gpu}, entries.size()).first;
    if (place->second == entries.size()) {
      RowId& id = entries.emplace_back(EntryOfRun(change.name, change.verdict(), {})).row.id;
      id.executable = change.executable;
      id.gpu = change.gpu;
    }
    Entry& entry = entries[place->second];
    if (entry.change == nullptr || change.kind > entry.change->kind) entry.change = &change;
    entry.changes.push_back(&change);
    if (entry.verdict == Verdict::kUnsure && change.verdict() == Verdict::kFail &&
        entry.changes.size() == 1)
      entry.messages.clear();  // What is unsure is not why it fails.
    entry.own_verdict = entry.verdict = std::max(entry.verdict, change.verdict());
    // Good news has no place beside a broken limit.
    if (change.kind < Change::Kind::kUnsure && entry.verdict > Verdict::kSkipped) continue;
    AddOnce(change.findings, entry.messages);
    AddOnce(change.CauseLines(), entry.details);
  }
  for (Entry& entry : entries) {
    ShowNewest(entry);
    if (report.strict && entry.verdict == Verdict::kUnsure) entry.verdict = Verdict::kFail;
  }
  return entries;
}

std::vector<Entry> WorstFirst(std::vector<Entry> entries) {
  std::vector<std::pair<std::tuple<bool, Verdict, bool, double>, std::size_t>> order;
  order.reserve(entries.size());
  for (const Entry& entry : entries) {
    order.push_back({{entry.verdict != Verdict::kSkipped, entry.verdict, !entry.messages.empty(),
                      entry.headline_pct().value_or(0)},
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
