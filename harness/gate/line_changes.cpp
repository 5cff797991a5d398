#include "gate/line_changes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.hpp"

namespace kernelgate::internal {
namespace {

constexpr std::array<std::pair<const char*, double CodeCost::*>, 4> kComparedCounts = {{
    {"instructions", &CodeCost::instructions},
    {"sectors of global memory", &CodeCost::sectors},
    {"sectors of local memory", &CodeCost::local_sectors},
    {"turns of shared memory", &CodeCost::wavefronts},
}};

struct CountRise {
  double share = 0;  // Of the kernel's count.
  std::string text;
};

CountRise LargestRise(const CodeCost& before, const CodeCost& after, const CodeCost& of_kernel) {
  CountRise largest;
  for (const auto& [name, part] : kComparedCounts) {
    if (after.*part <= 1.2 * before.*part) continue;
    const double share = (after.*part - before.*part) / of_kernel.*part;
    if (share <= largest.share) continue;
    const double times = std::round(10 * after.*part / before.*part) / 10;
    largest = {share, before.*part > 0 ? fmt::format("{} times the {}", times, name)
                                       : fmt::format("its {} are new", name)};
  }
  return largest;
}

}  // namespace

std::optional<std::string> DescribeNarrowerLoads(const CodeCost& before, const CodeCost& after) {
  if (before.loads == 0 || after.load_bits == 0) return std::nullopt;
  const double was = before.load_bits / before.loads;
  const double is = after.load_bits / after.loads;
  if (is > 0.6 * was) return std::nullopt;
  return fmt::format("loads are {:.0f} bits wide, were {:.0f}", is, was);
}

std::vector<std::string> DescribeSlowerLines(const Diagnosis& before, const Diagnosis& after,
                                             double slowdown) {
  constexpr std::size_t kMostLines = 3;
  // Lines of one text pair up in their order.
  std::multimap<std::string_view, const SourceLine*> unpaired;
  for (const SourceLine& line : before.lines) {
    if (!line.text.empty()) unpaired.emplace(Trim(line.text), &line);
  }
  const bool has_old_lines = !unpaired.empty();
  const bool compares_time = before.cost.samples > 0 && after.cost.samples > 0;
  struct Candidate {
    std::string text;
    bool is_edited;
  };
  std::multimap<double, Candidate, std::greater<>> by_rise;
  for (const SourceLine& line : after.lines) {
    const auto [first, end] = unpaired.equal_range(Trim(line.text));
    const SourceLine* const old = first != end ? unpaired.extract(first).mapped() : nullptr;
    const double share = after.ShareOf(line);
    const double old_share = old != nullptr ? before.ShareOf(*old) : 0;
    const CountRise counts =
        LargestRise(old != nullptr ? old->cost : CodeCost(), line.cost, after.cost);
    std::string text =
        fmt::format("{}  {:.0f}% of its {}", line.place, 100 * share, after.ShareName());
    const bool is_new = old == nullptr && has_old_lines && !line.text.empty();
    const bool is_edited = is_new && Has(line.place, ":");  // A compiler's routine has no line.
    if (old != nullptr) {
      if ((before.cost.samples > 0) == (after.cost.samples > 0))
        text += fmt::format(", was {:.0f}%", 100 * old_share);
      if (counts.share > 0) text += "; " + counts.text;
    } else if (is_new) {
      text += is_edited ? ", and is new or edited" : ", and is new";
    }
    if (!line.text.empty()) text += fmt::format(":  {}", Trim(line.text));
    by_rise.emplace(!has_old_lines  ? share
                    : compares_time ? share - old_share / slowdown
                                    : counts.share,
                    Candidate{text, is_edited});
  }
  // An edited line leads however cheap it is, since it may be the cause of what others cost.
  const auto lead = std::find_if(by_rise.begin(), by_rise.end(),
                                 [](const auto& line) { return line.second.is_edited; });
  std::vector<std::string> lines;
  if (lead != by_rise.end()) lines.push_back(lead->second.text);
  for (auto line = by_rise.begin(); line != by_rise.end() && lines.size() < kMostLines; ++line) {
    if (line != lead && line->first > std::max(0.02, by_rise.begin()->first / 4))
      lines.push_back(line->second.text);
  }
  return lines;
}

}  // namespace kernelgate::internal
