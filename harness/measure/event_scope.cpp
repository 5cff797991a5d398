#include "measure/event_scope.hpp"

#include <utility>

namespace kernelgate::internal {

void EventScope::Apply(WatchedPass& pass) {
  const TimedSpans& timed = pass.timed;
  is_narrowed_ = !skips_iterations_ && !timed.reported.empty();
  ignores_events_ = ignores_events_ || (pass.reads_events && !is_narrowed_);
  if (is_narrowed_) pass.spans = timed.reported;
}

Iterations EventScope::Split(WatchedPass& pass) {
  if (pass.timed.read_longer_time) {
    reports_slowest_ = false;
    if (std::exchange(counts_other_streams_, false)) has_changed_ = true;
  }
  const std::vector<EventSpan>& beside = pass.timed.beside;
  if (reports_slowest_ && !pass.spans.empty() && !beside.empty()) {
    counts_other_streams_ = true;
    pass.spans.insert(pass.spans.end(), beside.begin(), beside.end());
  }
  if (!shortest_) {
    Iterations found = SplitIntoIterations(pass, {});
    shortest_ = {found.size, pass.reports.size(), pass.timed.reported.size(), found.untimed};
    return found;
  }
  Iterations found = SplitIntoIterations(pass, shortest_->size);
  if (!SkipsIterations(pass, found, *shortest_)) return found;
  skips_iterations_ = has_changed_ = true;
  pass.spans.clear();
  return SplitIntoIterations(pass, shortest_->size);
}

// Whether some iterations are not timed, and so would count as doing nothing. Few reports do not
// prove that, as one pair of events may span many iterations. The sign is that work outside the
// events grows with the pass, while the work between them does not keep step.
bool EventScope::SkipsIterations(const WatchedPass& pass, const Iterations& found,
                                 const Shortest& shortest) {
  if (pass.spans.empty()) return false;
  const auto turns = static_cast<std::size_t>(pass.iterations / shortest.size.iterations);
  const bool times_each_turn =
      shortest.spans > 0 && (pass.reports.size() >= turns * shortest.reports ||
                             pass.timed.reported.size() >= turns * shortest.spans);
  const std::uint64_t each = shortest.size.total.activities();
  const bool times_work_of_each_turn =
      shortest.spans > 0 && each > 0 && found.size.total.activities() == turns * each;
  if (times_each_turn || times_work_of_each_turn) return false;
  // A loop that reports once for all may flush the cache every so often.
  return pass.reports.size() == shortest.reports ? found.untimed.alike > shortest.untimed.alike
                                                 : found.untimed.all > shortest.untimed.all;
}

bool EventScope::TakeChange() { return std::exchange(has_changed_, false); }

std::optional<std::string> EventScope::Note() const {
  if (skips_iterations_) {
    return "It reports a time in only some iterations, so work outside its events is counted too. "
           "Call SetIterationTime in each one, or use PauseTiming.";
  }
  if (ignores_events_) {
    return "It reads CUDA events, but the time that it reports is not theirs, so work outside them "
           "is counted too. Give SetIterationTime their time as it is, or use PauseTiming.";
  }
  if (!is_narrowed_) return std::nullopt;
  if (counts_other_streams_) {
    return "It times several streams and reports the slowest, so the work between the events of "
           "each is counted. Put any that should not count under PauseTiming.";
  }
  return "Only the work between the benchmark's events is counted.";
}

}  // namespace kernelgate::internal
