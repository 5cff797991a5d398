#include <cmath>
#include <map>
#include <set>

#include "base/text.hpp"
#include "base/units.hpp"
#include "formats/foreign_files.hpp"

namespace kernelgate::internal {
namespace {

double Number(const Parsed& entry, const char* key) {
  const auto found = entry.find(key);
  return found != entry.end() && !found->is_null() ? found->get<double>() : std::nan("");
}

struct Identity {
  std::string name;
  std::string aggregate;  // Empty for a repetition.
};

// Old files mark an aggregate by nothing but the tail of its name.
Identity Identify(const Parsed& entry, const std::set<std::string>& names) {
  const std::string name = entry.at("name");
  const std::size_t cut = name.rfind('_');
  const Identity split = {name.substr(0, cut),
                          cut == std::string::npos ? "" : name.substr(cut + 1)};
  if (entry.contains("run_type")) {
    if (entry["run_type"] != "aggregate") return {name, ""};
    return {entry.value("run_name", split.name), entry.value("aggregate_name", split.aggregate)};
  }
  const auto has = [&](const char* tail) { return names.count(split.name + tail) > 0; };
  const std::string& tail = split.aggregate;
  const bool is_statistic =
      (tail == "mean" || tail == "median" || tail == "stddev") && has("_mean") && has("_stddev");
  const bool is_fit = (tail == "BigO" || tail == "RMS") && has("_BigO") && has("_RMS");
  return is_statistic || is_fit ? split : Identity{name, ""};
}

ObservationData RowOf(const Parsed& entry, const std::string& name) {
  static const std::set<std::string> kNotCounters = {
      "iterations",  "real_time",        "cpu_time", "family_index", "per_family_instance_index",
      "repetitions", "repetition_index", "threads"};
  ObservationData row;
  row.name = ShortBenchmarkName(name);
  row.label = entry.value("label", "");
  row.iterations = WholeAt(entry, "iterations", row.iterations);
  // Our adapter writes such files too.
  row.timer = entry.contains("trace_bias_pct") ? Timer::kCupti : Timer::kBenchmark;
  if (entry.value("error_occurred", false)) {
    row.failure = Invalid("It ended with an error: " + entry.value("error_message", ""));
  } else if (entry.value("skipped", false)) {
    row.failure = {Failure::Kind::kSkipped,
                   "It skipped itself: " + entry.value("skip_message", "")};
  } else {
    const Seconds unit = ParseDuration("1" + entry.value("time_unit", "ns"));
    row.times = {unit * Number(entry, "real_time"), unit * Number(entry, "cpu_time")};
  }
  for (const auto& [key, value] : entry.items()) {
    if (row.times && (value.is_number() || value.is_null()) && kNotCounters.count(key) == 0) {
      row.values[key] = Number(entry, key.c_str());
    }
  }
  return row;
}

}  // namespace

std::vector<ObservationData> GoogleBenchmarkRows(const Parsed& file) {
  const Parsed& entries = file.at("benchmarks");
  std::set<std::string> names;
  for (const Parsed& entry : entries)
    names.insert(
        ReadPart(entry, [](const Parsed& one) { return one.at("name").get<std::string>(); }));
  std::vector<Identity> identities;
  std::set<std::pair<std::string, std::string>> kinds;
  for (const Parsed& entry : entries) {
    const Identity& identity = identities.emplace_back(
        ReadPart(entry, [&](const Parsed& one) { return Identify(one, names); }));
    kinds.emplace(identity.name, identity.aggregate);
  }

  std::vector<ObservationData> rows;
  std::map<std::string, std::int64_t> repetitions;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const std::string& name = identities[i].name;
    const std::string& aggregate = identities[i].aggregate;
    const auto has = [&](const char* kind) { return kinds.count({name, kind}) > 0; };
    if (aggregate != (has("") ? "" : has("median") ? "median" : "mean")) {
      repetitions.erase(name);
      continue;
    }
    // Without an index, only aggregates tell repetitions from benchmarks that share a name.
    const std::int64_t place = aggregate.empty() && has("mean") ? repetitions[name]++ : 0;
    rows.push_back(ReadPart(entries[i], [&](const Parsed& entry) {
      ObservationData row = RowOf(entry, name);
      if (aggregate.empty()) row.repetition = WholeAt(entry, "repetition_index", place);
      return row;
    }));
  }
  return rows;
}

}  // namespace kernelgate::internal
