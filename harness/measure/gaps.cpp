#include "measure/gaps.hpp"

#include <algorithm>
#include <map>

#include "base/average.hpp"
#include "trace/short_names.hpp"

namespace kernelgate::internal {
namespace {

using NamedPlace = std::pair<std::string, std::string>;

NamedPlace Named(const GapPlace& place) {
  const auto name = [](const std::optional<WorkKey>& key) {
    return key ? DisplayName(Label(*key)) : "";
  };
  return {name(place.first), name(place.second)};
}

// The ids give the order in which the host made its calls.
std::map<NamedPlace, std::vector<const HostCall*>> CallsByPlace(const CallLog& log) {
  if (log.waits.empty() && log.allocations.empty()) return {};
  std::multimap<std::uint32_t, WorkKey> launched;
  for (const Step& step : log.steps) launched.emplace(step.record.correlation, KeyOf(step.record));
  std::map<GapPlace, std::vector<const HostCall*>> by_key;
  for (const std::vector<HostCall>* calls : {&log.allocations, &log.waits}) {
    for (const HostCall& call : *calls) {
      const auto next = launched.upper_bound(call.correlation);
      GapPlace place;
      if (next != launched.begin()) place.first = std::prev(next)->second;
      if (next != launched.end()) place.second = next->second;
      by_key[place].push_back(&call);
    }
  }
  std::map<NamedPlace, std::vector<const HostCall*>> by_name;
  for (const auto& [place, calls] : by_key) {
    std::vector<const HostCall*>& all = by_name[Named(place)];
    all.insert(all.end(), calls.begin(), calls.end());
  }
  return by_name;
}

}  // namespace

std::vector<Gap> AverageGaps(const std::vector<Sample>& samples) {
  std::map<GapPlace, std::vector<double>> by_key;
  for (const Sample& sample : samples) {
    for (const auto& [place, time] : sample.gaps) by_key[place].push_back(time.count());
  }
  std::map<NamedPlace, Seconds> by_name;
  for (auto& [place, times] : by_key) {
    times.resize(samples.size());
    by_name[Named(place)] += Seconds(Average(times));
  }
  std::vector<Gap> gaps;
  for (const auto& [place, time] : by_name) {
    if (time > Seconds()) gaps.push_back({place.first, place.second, time});
  }
  std::stable_sort(gaps.begin(), gaps.end(),
                   [](const Gap& a, const Gap& b) { return a.time > b.time; });
  return gaps;
}

std::vector<Gap> WithCalls(
    std::vector<Gap> gaps, const CallLog& log,
    const std::function<std::vector<std::string>(const std::vector<const HostCall*>&)>& describe) {
  constexpr std::size_t kLongest = 8;
  constexpr std::size_t kMost = 32;
  std::map<NamedPlace, std::vector<const HostCall*>> calls = CallsByPlace(log);
  std::vector<Gap> kept;
  for (Gap& gap : gaps) {
    const auto own = calls.extract({gap.from, gap.to});
    if (kept.size() >= (own ? kMost : kLongest)) continue;
    if (own) gap.calls = describe(own.mapped());
    kept.push_back(std::move(gap));
  }
  // The GPU had other work during these.
  for (const auto& [place, own] : calls) {
    if (kept.size() < kMost) kept.push_back({place.first, place.second, {}, describe(own)});
  }
  return kept;
}

}  // namespace kernelgate::internal
