#include "gate/series.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/statistics.hpp"

namespace kernelgate::internal {

const Row& Series::Typical() const {
  std::vector<const Row*> timed;
  std::copy_if(rows.begin(), rows.end(), std::back_inserter(timed),
               [](const Row* row) { return row->times.has_value(); });
  if (timed.empty()) return *rows.front();
  std::sort(timed.begin(), timed.end(),
            [](const Row* a, const Row* b) { return a->times->real < b->times->real; });
  return *timed[timed.size() / 2];
}

std::vector<double> Series::Observe(
    const std::function<std::optional<double>(const Row&)>& value) const {
  std::map<int, std::vector<double>> by_process;
  for (const Row* row : rows) {
    if (const std::optional<double> found = value(*row)) by_process[row->process].push_back(*found);
  }
  std::vector<double> observations;
  observations.reserve(by_process.size());
  for (const auto& process : by_process) observations.push_back(Quantile(process.second, 0.5));
  return observations;
}

std::vector<double> Series::Times() const {
  std::vector<double> times = Observe([](const Row& row) {
    return row.times && row.runs.empty() ? std::optional(row.times->real.count()) : std::nullopt;
  });
  for (const Row* row : rows) times.insert(times.end(), row->runs.begin(), row->runs.end());
  return times;
}

bool Series::Has(Verdict verdict) const {
  return std::any_of(rows.begin(), rows.end(),
                     [&](const Row* row) { return row->verdict == verdict; });
}

std::string_view Series::gpu() const { return rows.front()->gpu_name(); }

std::vector<Series> GroupRows(const std::vector<Row>& rows) {
  using Key = std::tuple<std::string_view, std::string_view, std::string_view, CacheMode, int>;
  std::map<std::tuple<Key, int, std::int64_t>, int> seen;
  std::map<Key, std::size_t> places;
  std::vector<Series> all;
  for (const Row& row : rows) {
    Key key = {row.name, row.executable, row.gpu_name(),
               row.gpu ? row.gpu->cache : CacheMode::kCold, 0};
    const int namesake = std::get<int>(key) = ++seen[{key, row.process, row.repetition}];
    const auto [place, is_new] = places.try_emplace(key, all.size());
    if (is_new)
      all.push_back({namesake > 1 ? row.name + "#" + std::to_string(namesake) : row.name, {}});
    all[place->second].rows.push_back(&row);
  }
  return all;
}

}  // namespace kernelgate::internal
