#include "formats/ranking.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/statistics.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "formats/variants.hpp"

namespace kernelgate::internal {
namespace {

// What a further measurement of the row might read.
Interval RangeOf(const Entry& entry, const std::string& metric) {
  const Estimate time = entry.estimate(metric).value_or(Estimate());
  const double between_runs = InterquartileRange(entry.runs) / 2;
  return {time.low - between_runs, time.high + between_runs};
}

// A limit on one of the row's own counters, such as its error, says whether its output is right.
bool BreaksOwnLimit(const Entry& entry) {
  for (const Check& check : entry.row.Worst().checks) {
    const std::string name(Trim(check.limit.substr(0, check.limit.find_first_of("<>=!"))));
    if (check.verdict >= Verdict::kFail && name != "items_per_second" &&
        entry.own_counters().count(name) > 0)
      return true;
  }
  return false;
}

// Returns the standings in the order of the rows.
std::vector<Standing> RankAtOneSize(const std::vector<const Contestant*>& rows,
                                    const std::string& metric) {
  // Where memory happens to lie moves a time by about this much.
  constexpr double kTiedShare = 0.02;
  constexpr double kTiedTime = 150e-9;
  // A row may have a time from one run, and have failed in another.
  const auto time_of = [&](const Contestant* row) {
    const std::optional<Estimate> time = row->entry->estimate(metric);
    return row->entry->row.failure() == nullptr && !BreaksOwnLimit(*row->entry) && time
               ? time->value
               : HUGE_VAL;
  };
  const Contestant* const winner = *std::min_element(
      rows.begin(), rows.end(), [&](auto* a, auto* b) { return time_of(a) < time_of(b); });
  const double best = time_of(winner);
  std::vector<Standing> standings;
  for (const Contestant* row : rows) {
    const double time = time_of(row);
    if (time == HUGE_VAL) {
      const Failure* const failure = row->entry->row.failure();
      const bool is_wrong = failure != nullptr ? failure->kind == Failure::Kind::kFailed
                                               : BreaksOwnLimit(*row->entry);
      standings.push_back(
          {is_wrong ? Standing::Kind::kWrong : Standing::Kind::kInvalid, {}, 0, 0, row->entry});
      continue;
    }
    const bool is_tied = time - best <= std::max(kTiedShare * best, kTiedTime) ||
                         RangeOf(*row->entry, metric).low <= RangeOf(*winner->entry, metric).high;
    standings.push_back({rows.size() == 1 ? Standing::Kind::kAlone
                         : row == winner  ? Standing::Kind::kWinner
                         : is_tied        ? Standing::Kind::kTied
                                          : Standing::Kind::kBehind,
                         Seconds(time), time / best, row->entry->ValueOf("peak_bytes").value_or(0),
                         row->entry});
  }
  return standings;
}

// Variants with a row that failed come last; the rest by the geometric mean of their ratios.
std::pair<bool, double> PlaceOf(const Ranking::Variant& variant) {
  bool failed = false;
  double logs = 0;
  for (const auto& [size, standing] : variant.by_size) {
    failed = failed || standing.ratio == 0;
    logs += standing.ratio > 0 ? std::log(standing.ratio) : 0;
  }
  return {failed, logs / static_cast<double>(variant.by_size.size())};
}

Ranking Rank(const std::vector<Contestant>& rows) {
  Ranking ranking;
  std::vector<std::string> sizes;
  std::vector<const ObservationData*> timed;
  std::map<std::string, std::vector<const Contestant*>> by_size;
  for (const Contestant& row : rows) {
    if (by_size[row.size].empty()) sizes.push_back(row.size);
    by_size[row.size].push_back(&row);
    if (row.entry->typical->times && row.entry->typical->gpu) timed.push_back(row.entry->typical);
  }
  if (timed.empty()) return ranking;
  const ObservationData& first = *timed.front();
  const std::string metric = TimeToCompare(timed);
  ranking.metric = metric;
  const bool is_own = metric == first.time_metric;
  ranking.title =
      fmt::format("Ranking by {} on {}, {} cache{}", metric, first.gpu_name(),
                  first.origin() == Origin::kAttachedLoop ? "the suite's own" : Name(first.cache()),
                  is_own ? "" : ", as the GPU idles through much of it");
  std::map<std::string, std::map<std::string, Standing>> by_variant;
  for (const std::string& size : sizes) {
    const std::vector<const Contestant*>& rivals = by_size[size];
    if (rivals.size() < 2 && first.params.empty()) continue;
    ranking.sizes.push_back(size);
    const std::vector<Standing> standings = RankAtOneSize(rivals, is_own ? "real_time" : metric);
    for (std::size_t i = 0; i < rivals.size(); ++i)
      by_variant[rivals[i]->variant].emplace(size, standings[i]);
  }
  for (auto& [name, standings] : by_variant)
    ranking.variants.push_back({name, std::move(standings)});
  std::stable_sort(ranking.variants.begin(), ranking.variants.end(),
                   [](const auto& a, const auto& b) { return PlaceOf(a) < PlaceOf(b); });
  return ranking;
}

}  // namespace

std::string Standing::Text() const {
  if (kind == Kind::kWrong) return "wrong";
  if (kind == Kind::kInvalid) return "invalid";
  const std::string place = kind == Kind::kBehind   ? " " + Format({ratio, Unit::kNumber}) + "x"
                            : kind == Kind::kWinner ? " *"
                            : kind == Kind::kTied   ? " ="
                                                    : "";
  return fmt::format("{}{}{}", Format(time), place,
                     peak_bytes > 0 ? ", " + Format({peak_bytes, Unit::kBytes}) : "");
}

std::vector<Ranking> RankVariants(const std::vector<Entry>& entries, bool are_rivals) {
  std::vector<Ranking> rankings;
  for (const std::vector<Contestant>& group : FindVariants(entries, are_rivals)) {
    Ranking ranking = Rank(group);
    if (ranking.variants.size() > 1 || ranking.sizes.size() > 1)
      rankings.push_back(std::move(ranking));
  }
  return rankings;
}

}  // namespace kernelgate::internal
