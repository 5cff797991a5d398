#include "formats/variants.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/text.hpp"

namespace kernelgate::internal {
namespace {

// "Gemm<Tiled>/n:512" has the family "Gemm", the stem "Gemm<Tiled>" and one argument.
struct Candidate {
  const Entry* entry;
  std::string family;
  std::string stem;
  std::vector<std::string> arguments;
  std::optional<double> amount;  // Of the work that it declares.
};
using Candidates = std::vector<Candidate>;

std::string_view NumberOf(std::string_view argument) {
  return argument.substr(argument.rfind(':') + 1);
}

bool IsArgument(std::string_view part) {
  const std::string_view number = NumberOf(part);
  return !number.empty() && number.find_first_not_of("-0123456789") == std::string_view::npos;
}

std::optional<double> DeclaredWork(const Entry& entry) {
  // Its rates are over a time of its own.
  if (entry.typical->origin() == Origin::kAttachedLoop) return std::nullopt;
  for (const char* rate : {"flops_per_second", "bytes_per_second", "items_per_second"}) {
    if (const std::optional<double> value = entry.ValueOf(rate); value && entry.typical->times)
      return *value * entry.typical->times->real.count();
  }
  return std::nullopt;
}

// A baseline keeps four digits.
bool IsSameWork(double a, double b) { return std::abs(a - b) <= 0.002 * std::max(a, b); }

Candidate CandidateOf(const Entry& entry) {
  Candidate row = {&entry, "", entry.row.label, {}, DeclaredWork(entry)};
  for (std::size_t slash = 0; (slash = row.stem.rfind('/')) != std::string::npos;) {
    const std::string part = row.stem.substr(slash + 1);
    const bool is_setting = StartsWith(part, "repeats:") || StartsWith(part, "min_");
    if (!is_setting && !IsArgument(part)) break;
    if (!is_setting) row.arguments.insert(row.arguments.begin(), part);
    row.stem.erase(slash);
  }
  const std::string& test = entry.row.id.parent;
  row.family = test.empty() ? row.stem.substr(0, row.stem.find_first_of("/<")) : test + "/";
  return row;
}

// Whether the rows that differ only at this place among their arguments do the same work. Where
// none declares any, a place that counts up from 0 or 1 is taken to choose the variant.
bool ChoosesVariant(std::size_t place, const Candidates& rows) {
  std::set<std::string_view> numbers;
  std::map<std::vector<std::string>, double> amounts;
  bool was_compared = false;
  for (const Candidate& row : rows) {
    numbers.insert(NumberOf(row.arguments[place]));
    if (!row.amount) continue;
    std::vector<std::string> others = row.arguments;
    others[place].clear();
    const auto [first, is_new] = amounts.emplace(others, *row.amount);
    if (!IsSameWork(first->second, *row.amount)) return false;
    was_compared = was_compared || !is_new;
  }
  if (!amounts.empty()) return was_compared;
  const std::size_t first = numbers.count("0") > 0 ? 0 : 1;
  for (std::size_t number = first; number < first + numbers.size(); ++number) {
    if (numbers.count(std::to_string(number)) == 0) return false;
  }
  return rows.front().arguments.size() > 1 && numbers.size() >= first + 2;
}

// Moves the arguments that choose a variant into the stems.
void SplitByArguments(Candidates& rows) {
  const std::size_t places = rows.front().arguments.size();
  const auto fits = [&](const Candidate& row) { return row.arguments.size() == places; };
  if (!std::all_of(rows.begin(), rows.end(), fits)) return;
  std::vector<bool> chooses(places);
  for (std::size_t place = 0; place < places; ++place) chooses[place] = ChoosesVariant(place, rows);
  for (Candidate& row : rows) {
    const std::vector<std::string> all = std::exchange(row.arguments, {});
    for (std::size_t place = 0; place < places; ++place) {
      if (chooses[place]) {
        row.stem += "/" + all[place];
      } else {
        row.arguments.push_back(all[place]);
      }
    }
  }
}

bool HasOneStem(const Candidates& rows) {
  return std::all_of(rows.begin(), rows.end(),
                     [&](const Candidate& row) { return row.stem == rows.front().stem; });
}

// Names without arguments may well stand for sizes, or for the steps of a test.
bool DoOneJob(const Candidates& rows) {
  std::optional<double> first;
  for (const Candidate& row : rows) {
    if (!row.arguments.empty()) return true;
    if (first && row.amount && !IsSameWork(*first, *row.amount)) return false;
    if (row.amount) first = row.amount;
  }
  return first || rows.front().entry->row.id.parent.empty();
}

// Adds a function that is a family of its own to the group of those that do its job.
void Join(const Candidates& function, std::vector<Candidates>& groups) {
  const Candidate& head = function.front();
  const bool failed = !head.entry->time();
  const auto does_same_job = [&](const Candidates& group) {
    const auto peer = std::find_if(group.begin(), group.end(), [&](const Candidate& row) {
      return row.arguments == head.arguments && row.entry->time();
    });
    if (failed || peer == group.end()) return !head.arguments.empty();
    if (head.amount && peer->amount) return IsSameWork(*head.amount, *peer->amount);
    return !head.amount && !peer->amount && !head.arguments.empty();
  };
  auto group = std::find_if(groups.begin(), groups.end(), does_same_job);
  if (group == groups.end()) group = groups.emplace(group);
  group->insert(group->end(), function.begin(), function.end());
}

// Times can be ranked only within one executable, GPU, cache mode and kind of time. A row that
// failed tells only the first, and goes with the row before it.
std::vector<Candidates> ByConditions(const std::vector<Entry>& entries) {
  using Conditions = std::tuple<std::string, std::string, CacheMode, std::string>;
  const auto conditions_of = [](const Entry& entry) {
    const RowId& id = entry.row.id;
    return Conditions{id.executable, id.gpu, id.cache, entry.typical->time_metric};
  };
  std::vector<const Entry*> measured;
  std::map<std::string, Conditions> latest;  // By executable.
  for (const Entry& entry : entries) {
    if (entry.typical == nullptr || entry.typical->timer != Timer::kCupti ||
        !IsSampled(entry.typical->origin()) || entry.verdict == Verdict::kSkipped)
      continue;
    measured.push_back(&entry);
    if (entry.time()) latest.emplace(entry.row.id.executable, conditions_of(entry));
  }
  std::map<Conditions, Candidates> rows;
  for (const Entry* entry : measured) {
    Conditions& conditions = latest[entry->row.id.executable];
    if (entry->time()) conditions = conditions_of(*entry);
    rows[conditions].push_back(CandidateOf(*entry));
  }
  std::vector<Candidates> parts;
  parts.reserve(rows.size());
  for (auto& part : rows) parts.push_back(std::move(part.second));
  return parts;
}

void AddGroups(const Candidates& rows, std::vector<Candidates>& groups) {
  std::map<std::string, Candidates> families;
  for (const Candidate& row : rows) families[row.family].push_back(row);
  std::map<std::vector<std::string>, std::vector<Candidates>>
      functions;  // By their first arguments.
  for (auto& [name, family] : families) {
    if (HasOneStem(family)) SplitByArguments(family);
    if (HasOneStem(family)) {
      if (family.front().entry->row.id.parent.empty())
        Join(family, functions[family.front().arguments]);
    } else if (DoOneJob(family)) {
      groups.push_back(std::move(family));
    }
  }
  for (const auto& [arguments, joined] : functions)
    std::remove_copy_if(joined.begin(), joined.end(), std::back_inserter(groups), HasOneStem);
}

// Rows of a test whose own parameters are not all named cannot share a table with its other cases.
void AddJob(std::vector<Contestant> job, std::vector<std::vector<Contestant>>& found) {
  std::set<std::pair<std::string, std::string>> cells;
  for (const Contestant& one : job) cells.emplace(one.variant, one.size);
  if (cells.size() == job.size()) return found.push_back(std::move(job));
  std::map<std::string, std::vector<Contestant>> by_test;
  for (const Contestant& one : job)
    by_test[one.entry->row.id.parent].push_back(
        {one.entry, LabelWithoutParams(*one.entry), one.size});
  for (auto& test : by_test) found.push_back(std::move(test.second));
}

// "test_it[4]/softmax/fused/n:4" is the variant "softmax/fused", in the job "test_it/softmax".
void AddNamedGroups(const Candidates& rows, std::vector<std::vector<Contestant>>& found) {
  std::map<std::string, std::vector<Contestant>> jobs;
  std::map<Params, std::string> sizes;
  for (const Candidate& row : rows) {
    const std::string& test = row.entry->row.id.parent;
    std::string variant = LabelWithoutParams(*row.entry);
    if (!test.empty() && StartsWith(variant, test + "/")) variant.erase(0, test.size() + 1);
    Params sorted = row.entry->typical->params;
    std::sort(sorted.begin(), sorted.end());
    std::string job = test.substr(0, test.find('[')) + "/";
    if (!sorted.empty()) job += variant.substr(0, variant.rfind('/') + 1);
    for (const auto& param : sorted) job += "/" + param.first;
    const auto size = sizes.emplace(sorted, TextOf(row.entry->typical->params)).first;
    jobs[job].push_back({row.entry, variant, size->second});
  }
  for (auto& job : jobs) AddJob(std::move(job.second), found);
}

}  // namespace

std::string LabelWithoutParams(const Entry& entry) {
  std::string label = entry.row.label;
  if (entry.typical->params.empty()) return label;
  const std::string suffix = "/" + TextOf(entry.typical->params);
  if (const auto at = label.rfind(suffix); at != std::string::npos) label.erase(at, suffix.size());
  return label;
}

std::vector<std::vector<Contestant>> FindVariants(const std::vector<Entry>& entries,
                                                  bool are_rivals) {
  std::vector<Candidates> groups;
  std::vector<std::vector<Contestant>> found;
  for (Candidates& rows : ByConditions(entries)) {
    const auto named = std::stable_partition(rows.begin(), rows.end(), [&](const Candidate& row) {
      return !are_rivals && row.entry->typical->params.empty();
    });
    AddGroups({rows.begin(), named}, groups);
    AddNamedGroups({named, rows.end()}, found);
  }
  for (const Candidates& group : groups) {
    std::vector<Contestant>& contestants = found.emplace_back();
    for (const Candidate& row : group)
      contestants.push_back({row.entry, row.stem, fmt::to_string(fmt::join(row.arguments, "/"))});
  }
  return found;
}

}  // namespace kernelgate::internal
