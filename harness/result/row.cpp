#include "result/row.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/statistics.hpp"

namespace kernelgate::internal {
namespace {

using NameKey = std::pair<std::string_view, std::string_view>;  // The name and the executable.

// A label that another row has as its real name gets a further '#'.
void LabelRows(std::vector<Row>& rows, const std::map<NameKey, const ObservationData*>& names) {
  for (Row& row : rows) {
    row.label = row.id.name;
    for (std::string marks = "#";
         row.id.occurrence > 1 && names.count({row.label, row.id.executable}) > 0; marks += '#') {
      row.label = row.id.name + marks + std::to_string(row.id.occurrence);
    }
  }
}

void NoteFailedParents(std::vector<Row>& rows) {
  std::map<NameKey, const Failure*> failed;
  for (const Row& row : rows) {
    const Failure* const failure = row.failure();
    if (failure != nullptr && failure->kind == Failure::Kind::kFailed)
      failed[{row.id.name, row.id.executable}] = failure;
  }
  for (Row& row : rows) {
    const auto parent = failed.find({row.id.parent, row.id.executable});
    if (parent != failed.end()) row.parent_failure = parent->second;
  }
}

}  // namespace

const ObservationData& Row::Typical() const {
  std::multimap<Seconds, const Judged*> by_time;
  for (const Judged* one : observations) {
    if (const auto& times = (*one)->times) by_time.emplace(times->real, one);
  }
  const auto middle = static_cast<std::ptrdiff_t>(by_time.size() / 2);
  return *(by_time.empty() ? observations.front() : std::next(by_time.begin(), middle)->second)
              ->observation;
}

const Judged& Row::Worst() const {
  return **std::max_element(observations.begin(), observations.end(),
                            [](auto* a, auto* b) { return a->verdict() < b->verdict(); });
}

const Failure* Row::failure() const {
  const Failure* worst = nullptr;
  for (const Judged* one : observations) {
    const std::optional<Failure>& failure = (*one)->failure;
    if (failure && (worst == nullptr || failure->verdict() > worst->verdict())) worst = &*failure;
  }
  return worst != nullptr ? worst : parent_failure;
}

std::vector<double> Row::PerProcess(const Metric& metric) const {
  std::vector<double> values;
  std::map<int, std::vector<double>> by_process;
  for (const Judged* one : observations) {
    const std::optional<Reading> reading = metric.TryRead(*one->observation);
    if (reading && (*one)->calls_are_processes && !reading->calls.empty()) {
      values.insert(values.end(), reading->calls.begin(), reading->calls.end());
    } else if (reading) {
      const bool is_count = metric.kind() == Metric::Kind::kCount && !reading->calls.empty();
      by_process[one->process].push_back(is_count ? Mean(reading->calls) : reading->value);
    }
  }
  for (const auto& process : by_process) values.push_back(Quantile(process.second, 0.5));
  return values;
}

std::size_t Row::Runs() const {
  std::set<int> processes;
  for (const Judged* one : observations) processes.insert(one->process);
  return std::max(processes.size(), Times().size());
}

Seconds Row::LaunchCost() const {
  std::vector<double> costs;
  for (const Judged* one : observations) {
    if (const std::optional<GpuDetails>& gpu = (*one)->gpu)
      costs.push_back(gpu->host.launch_cost.count());
  }
  return Seconds(costs.empty() ? 0 : Quantile(costs, 0.5));
}

std::vector<double> Row::Times() const {
  static const auto& time_column = *new Metric("real_time");
  return PerProcess(time_column);
}

std::variant<Interval, Absent> Row::Extent(const Metric& metric) const {
  Interval extent{HUGE_VAL, -HUGE_VAL};
  for (const Judged* one : observations) {
    const ValueOrReason result = metric.Read(*one->observation);
    if (const auto* const absent = std::get_if<Absent>(&result)) return *absent;
    const auto& reading = std::get<Reading>(result);
    extent = {std::min(extent.low, reading.least), std::max(extent.high, reading.value)};
  }
  return extent;
}

std::vector<Row> GroupIntoRows(const std::vector<Judged>& observations) {
  // For each name, an observation that knows its GPU if there is one.
  std::map<NameKey, const ObservationData*> names;
  for (const Judged& one : observations) {
    const ObservationData*& known = names[{one->name, one->executable}];
    if (known == nullptr || !known->gpu) known = &*one.observation;
  }

  using Key = std::tuple<NameKey, std::string_view, CacheMode>;
  std::map<std::tuple<Key, int, std::int64_t>, int> times_seen;  // By process and repetition.
  std::map<std::pair<Key, int>, std::size_t> places;
  std::vector<Row> rows;
  for (const Judged& one : observations) {
    const NameKey name = {one->name, one->executable};
    // One that failed before it learnt its GPU belongs with the other runs of its name.
    const bool failed_early = !one->gpu && one->failure && one.verdict() >= Verdict::kFail;
    const ObservationData& where = failed_early ? *names.at(name) : *one.observation;
    const Key key = {name, where.gpu_name(), where.cache()};
    const int occurrence =
        one->occurrence > 0 ? one->occurrence : ++times_seen[{key, one.process, one->repetition}];
    const auto [place, is_new] = places.try_emplace({key, occurrence}, rows.size());
    if (is_new) {
      rows.push_back({{one->executable, one->name, one->parent, std::string(where.gpu_name()),
                       where.cache(), occurrence},
                      "",
                      {}});
    }
    rows[place->second].observations.push_back(&one);
  }
  LabelRows(rows, names);
  NoteFailedParents(rows);
  return rows;
}

}  // namespace kernelgate::internal
