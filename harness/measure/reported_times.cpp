#include "measure/reported_times.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

namespace kernelgate::internal {
namespace {

constexpr std::size_t kMostToChooseFrom = 6;

// How well the sum of some spans explains a reported time, from worst to best.
enum class Fit : std::uint8_t { kNone, kRounded, kDivided, kExact };

// A benchmark may leave the time in milliseconds, divide it by the launches between its events, or
// cast it to whole microseconds.
Fit FitOf(Seconds reported, Seconds elapsed) {
  const auto is_near = [](double value, double exact) {
    constexpr double kFloatRounding = 1e-6;
    return std::abs(value / exact - 1) < kFloatRounding;
  };
  const auto is_whole = [&](double value) { return is_near(value, std::round(value)); };
  const double ratio = elapsed / reported;
  if (is_near(ratio, 1) || is_near(ratio, 1e-3)) return Fit::kExact;
  if (is_whole(ratio)) return Fit::kDivided;
  constexpr Seconds kMicrosecond(1e-6);
  return is_whole(reported / kMicrosecond) &&
                 std::chrono::abs(elapsed - reported) < 1.01 * kMicrosecond
             ? Fit::kRounded
             : Fit::kNone;
}

// `left_out` has a bit for each span.
std::vector<EventSpan> Chosen(const std::vector<EventSpan>& spans, unsigned left_out) {
  std::vector<EventSpan> chosen;
  for (std::size_t i = 0; i < spans.size(); ++i) {
    if (i >= kMostToChooseFrom || (left_out >> i & 1U) == 0) chosen.push_back(spans[i]);
  }
  return chosen;
}

// The choices that explain the time, by their bits.
std::map<unsigned, Fit> FitsOf(const ReportedTime& report) {
  const std::size_t spans = report.spans.size();
  const unsigned choices = spans <= kMostToChooseFrom ? 1U << spans : 2;
  std::map<unsigned, Fit> fits;
  for (unsigned left_out = 0; left_out + 1 < choices; ++left_out) {
    Seconds sum{};
    for (const EventSpan& span : Chosen(report.spans, left_out)) sum += span.elapsed;
    if (const Fit fit = FitOf(report.time, sum); fit != Fit::kNone) fits[left_out] = fit;
  }
  return fits;
}

bool HasLongest(const std::vector<EventSpan>& chosen, const std::vector<EventSpan>& spans) {
  return std::any_of(chosen.begin(), chosen.end(), [&](const EventSpan& one) {
    return std::all_of(spans.begin(), spans.end(),
                       [&](const EventSpan& other) { return other.elapsed <= one.elapsed; });
  });
}

}  // namespace

// Events count in steps, so a wrong choice can fit one time by chance. The right one fits them all.
std::vector<EventSpan> SpansBehind(const std::vector<ReportedTime>& reports) {
  std::vector<std::map<unsigned, Fit>> fits;
  std::map<std::pair<std::size_t, unsigned>, std::size_t> votes;  // By spans read, and choice.
  for (const ReportedTime& report : reports) {
    if (fits.emplace_back(FitsOf(report)).empty()) return {};
    for (const auto& [left_out, fit] : fits.back()) ++votes[{report.spans.size(), left_out}];
  }
  std::vector<EventSpan> behind;
  std::vector<EventSpan> on_other_streams;
  bool reports_slowest = true;
  for (std::size_t i = 0; i < reports.size(); ++i) {
    const std::vector<EventSpan>& spans = reports[i].spans;
    const auto rank = [&](const auto& choice) {
      return std::pair(votes.at({spans.size(), choice.first}), choice.second);
    };
    const auto best =
        std::max_element(fits[i].begin(), fits[i].end(),
                         [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
    const std::vector<EventSpan> chosen = Chosen(spans, best->first);
    behind.insert(behind.end(), chosen.begin(), chosen.end());
    reports_slowest = reports_slowest && HasLongest(chosen, spans);
    for (const EventSpan& span : spans) {
      // It runs beside the chosen one, and so adds no time.
      if (chosen.size() == 1 && span.stream != chosen.front().stream)
        on_other_streams.push_back({span.start, span.stop, {}, span.stream});
    }
  }
  if (reports_slowest)
    behind.insert(behind.end(), on_other_streams.begin(), on_other_streams.end());
  return behind;
}

}  // namespace kernelgate::internal
