#include "measure/reported_times.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "trace/span_order.hpp"
#include "trace/window_calls.hpp"

namespace kernelgate::internal {
namespace {

constexpr std::size_t kMostToChooseFrom = 6;
constexpr Seconds kMicrosecond(1e-6);
constexpr Seconds kRounding = 1.01 * kMicrosecond;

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
  return is_whole(reported / kMicrosecond) && std::chrono::abs(elapsed - reported) < kRounding
             ? Fit::kRounded
             : Fit::kNone;
}

std::size_t LongestOf(const std::vector<EventSpan>& spans) {
  const auto is_shorter = [](const auto& a, const auto& b) { return a.elapsed < b.elapsed; };
  return static_cast<std::size_t>(std::max_element(spans.begin(), spans.end(), is_shorter) -
                                  spans.begin());
}

struct Choice {
  std::vector<EventSpan> chosen;
  std::vector<EventSpan> others;
  Seconds sum{};
};

// `left_out` has a bit for each of a few spans. Of many, it leaves out none or all but the longest.
Choice Choose(const std::vector<EventSpan>& spans, unsigned left_out) {
  const std::size_t longest = LongestOf(spans);
  Choice choice;
  for (std::size_t i = 0; i < spans.size(); ++i) {
    const bool is_chosen = spans.size() <= kMostToChooseFrom ? (left_out >> i & 1U) == 0
                                                             : left_out == 0 || i == longest;
    (is_chosen ? choice.chosen : choice.others).push_back(spans[i]);
    if (is_chosen) choice.sum += spans[i].elapsed;
  }
  return choice;
}

// The choices that explain the time, by their `left_out`.
std::map<unsigned, Fit> FitsOf(const ReportedTime& report) {
  const std::size_t spans = report.spans.size();
  const unsigned choices = spans <= kMostToChooseFrom ? (1U << spans) - 1 : 2;
  std::map<unsigned, Fit> fits;
  for (unsigned left_out = 0; left_out < choices; ++left_out) {
    const Fit fit = FitOf(report.time, Choose(report.spans, left_out).sum);
    if (fit != Fit::kNone) fits[left_out] = fit;
  }
  return fits;
}

bool IsPaused(const EventSpan& span, const std::vector<Window>& windows) {
  return std::any_of(windows.begin(), windows.end(), [&](const Window& window) {
    return window.purpose != Purpose::kSample && Holds(window, span.start) &&
           Holds(window, span.stop);
  });
}

}  // namespace

// Events count in steps, so a wrong choice can fit one time by chance. The right one fits them all.
TimedSpans SpansBehind(const std::vector<ReportedTime>& reports, const Batch& batch) {
  if (reports.empty()) return {};
  std::vector<std::map<unsigned, Fit>> fits;
  std::map<std::pair<std::size_t, unsigned>, std::size_t> votes;  // By spans read, and choice.
  for (const ReportedTime& report : reports) {
    if (fits.emplace_back(FitsOf(report)).empty()) return {};
    for (const auto& [left_out, fit] : fits.back()) ++votes[{report.spans.size(), left_out}];
  }
  const SpanOrder order(batch.records);
  TimedSpans timed;
  for (std::size_t i = 0; i < reports.size(); ++i) {
    const std::vector<EventSpan>& spans = reports[i].spans;
    const auto rank = [&](const auto& choice) {
      return std::pair(votes.at({spans.size(), choice.first}), choice.second);
    };
    const auto best =
        std::max_element(fits[i].begin(), fits[i].end(),
                         [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
    Choice choice = Choose(spans, best->first);
    const auto is_paused = [&](const EventSpan& span) { return IsPaused(span, batch.windows); };
    std::vector<EventSpan>& others = choice.others;
    others.erase(std::remove_if(others.begin(), others.end(), is_paused), others.end());
    timed.reported.insert(timed.reported.end(), choice.chosen.begin(), choice.chosen.end());
    for (const EventSpan& span : order.Beside(choice.chosen, others)) {
      timed.beside.push_back({span.start, span.stop, {}, span.stream});
      if (span.elapsed > choice.sum + kRounding) timed.read_longer_time = true;
    }
  }
  return timed;
}

}  // namespace kernelgate::internal
