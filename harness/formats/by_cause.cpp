#include "formats/by_cause.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"

namespace kernelgate::internal {

std::string CauseGroup::Title() const {
  return causes.front()->summary + ", in " + ListOfFew(rows);
}

std::vector<std::string> CauseGroup::Details() const {
  std::vector<std::string> lines = causes.front()->details;
  for (auto cause = causes.begin() + 1; cause != causes.end(); ++cause) {
    for (std::string& line : LinesOf(**cause)) lines.push_back(std::move(line));
  }
  return lines;
}

bool HasCause(const Change& change) {
  return change.verdict() != Verdict::kPass &&
         std::any_of(change.causes.begin(), change.causes.end(),
                     [](const Cause& cause) { return !cause.topic.empty(); });
}

std::vector<std::string> LinesBesideCauses(const Change& change) {
  std::vector<std::string> lines = {fmt::to_string(fmt::join(change.findings, "; "))};
  for (const Cause& cause : change.causes) {
    if (cause.topic.empty()) lines.push_back(cause.summary);
  }
  return lines;
}

Entry WithoutCauses(Entry entry) {
  const auto drop = [](const std::vector<std::string>& told, std::vector<std::string>& lines) {
    for (const std::string& line : told)
      lines.erase(std::remove(lines.begin(), lines.end(), line), lines.end());
  };
  for (const Change* change : entry.changes) {
    if (!HasCause(*change)) continue;
    drop(change->findings, entry.messages);
    drop(change->CauseLines(), entry.details);
  }
  return entry;
}

std::vector<CauseGroup> GroupByCause(const std::vector<Entry>& entries, Verdict verdict) {
  std::multimap<double, std::pair<const Cause*, const Change*>, std::greater<>> by_weight;
  for (const Entry& entry : entries) {
    for (const Change* change : entry.changes) {
      if (entry.own_verdict != verdict || !HasCause(*change)) continue;
      for (const Cause& cause : change->causes) {
        if (!cause.topic.empty()) by_weight.emplace(cause.weight, std::pair(&cause, change));
      }
    }
  }
  std::map<std::string, std::set<const Change*>> affected;  // By topic.
  for (const auto& [weight, one] : by_weight) affected[one.first->topic].insert(one.second);

  std::vector<CauseGroup> groups;
  std::map<std::set<const Change*>, std::size_t> places;
  std::map<std::string, std::size_t> told;  // Each topic's group.
  std::set<const Change*> placed;
  for (const auto& [weight, one] : by_weight) {
    const auto [cause, change] = one;
    if (told.count(cause->topic) == 0) {
      const std::size_t place =
          places.try_emplace(affected[cause->topic], groups.size()).first->second;
      groups.resize(std::max(groups.size(), place + 1));
      groups[told[cause->topic] = place].causes.push_back(cause);
    }
    CauseGroup& group = groups[told[cause->topic]];
    if (group.causes.front()->topic == cause->topic) group.rows.push_back(change->name);
    if (placed.insert(change).second) group.changes.push_back(change);
  }
  return groups;
}

}  // namespace kernelgate::internal
