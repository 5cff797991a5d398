#include "trace/iterations.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "kernelgate/error.hpp"
#include "trace/attribution.hpp"
#include "trace/idle_time.hpp"
#include "trace/sample_means.hpp"
#include "trace/window_calls.hpp"

namespace kernelgate::internal {
namespace {

// The windows from `first` up to `end`.
struct Stretch {
  std::size_t first;
  std::size_t end;
};

// What counts in one window.
struct Piece {
  Window window;
  Launched launched;
  IdleTime idle;
};

Period BusyPeriod(const Launched& launched) {
  if (launched.activities.empty()) return {};
  Period period = {Nanoseconds::max(), {}};
  for (const DeviceRecord* activity : launched.activities)
    period = {std::min(period.start, activity->start), std::max(period.end, activity->end)};
  return period;
}

// For work whose beginning and end on the host are unknown.
Window WindowOver(Period period, Window window) {
  window.begin.time = window.begin.steady = period.start;
  window.end.time = window.end.steady = window.returned = period.end;
  return window;
}

Piece PieceOf(const Window& window, const Launched& launched, const std::vector<EventSpan>& spans) {
  Piece piece = {window, launched, FindIdleTime(window, launched)};
  if (spans.empty()) return piece;
  piece.launched = LaunchedInSpans(window, launched, spans);
  piece.window = WindowOver(BusyPeriod(piece.launched), window);
  return piece;
}

Sample SampleOf(const std::vector<Piece>& pieces, Seconds host_time, std::uint32_t context,
                CallLog& log) {
  Launched all;
  for (const Piece& piece : pieces) Gather(piece.launched, all);
  Sample sample = MakeSample(std::move(all), host_time, context, &log);
  sample.span_time = {};
  for (const Piece& piece : pieces) {
    const Period busy = BusyPeriod(piece.launched);
    sample.span_time += busy.end - busy.start;
    for (const auto& [place, time] : FindGaps(piece.window, piece.launched))
      sample.gaps[place] += time;
    for (const auto part :
         {&IdleTime::queueing, &IdleTime::accounted, &IdleTime::tail, &IdleTime::stalled})
      sample.idle.*part += piece.idle.*part;
  }
  sample.host_time = std::max(host_time, sample.gpu_time);
  return sample;
}

Stretch WholeOf(const Pass& pass) { return {0, pass.batch.windows.size() - 1}; }

// A short run has fewer turns to spare for warm-up.
std::size_t LeadOf(std::size_t turns) {
  return std::min<std::size_t>(Pass::kLeadIterations, turns - 1);
}

// From one pause or report to the same one in the next iteration is as good as an iteration.
std::vector<Stretch> MarkedIterations(const Pass& pass) {
  const auto iterations = static_cast<std::size_t>(pass.iterations);
  if (iterations == 1) return {WholeOf(pass)};
  if (pass.is_batched) return {};
  for (const std::vector<std::size_t>* marks : {&pass.reports, &pass.pauses}) {
    if (marks->empty() || marks->size() % iterations != 0) continue;
    const PausePlace place = marks == &pass.pauses ? pass.pause_place : PausePlace::kAfter;
    // The only stretch would hold the end of the first iteration.
    if (place == PausePlace::kWithin && iterations == 2) return {};
    const std::size_t each = marks->size() / iterations;
    const auto end_of = [&](std::size_t done) {
      if (place != PausePlace::kBefore) return (*marks)[done * each - 1];
      return done < iterations ? (*marks)[done * each] : WholeOf(pass).end;
    };
    std::vector<Stretch> stretches;
    for (std::size_t done = LeadOf(iterations); done < iterations; ++done)
      stretches.push_back({end_of(done), end_of(done + 1)});
    return stretches;
  }
  return {};
}

Seconds HostTimeOf(Stretch stretch, const Pass& pass) {
  Seconds time{};
  for (std::size_t i = stretch.first; i < stretch.end; ++i) {
    const Window& window = pass.batch.windows[i];
    if (pass.spans.empty() && window.purpose == Purpose::kSample)
      time += window.end.steady - window.begin.steady;
    for (const EventSpan& span : pass.spans)
      time += Holds(window, span.stop) ? span.elapsed : Seconds();
  }
  return time;
}

Seconds MeanHostTime(const Pass& pass) {
  return HostTimeOf(WholeOf(pass), pass) / static_cast<double>(pass.iterations);
}

// Then only the mean host time is known. With a pair on each of several streams, there may be as
// many pairs as iterations all the same.
bool EventsSpanSeveral(const std::vector<Stretch>& iterations, const Pass& pass) {
  const auto timed = std::count_if(pass.spans.begin(), pass.spans.end(),
                                   [](const EventSpan& span) { return span.elapsed > Seconds(); });
  const auto has_no_time = [&](Stretch one) { return HostTimeOf(one, pass) == Seconds(); };
  return timed > 0 && (timed < pass.iterations ||
                       std::any_of(iterations.begin(), iterations.end(), has_no_time));
}

// Google Benchmark takes a reported time whether or not its timer was paused. Without events to
// tell what that time was of, it may be of paused work if there is no other.
bool MayReportPausedWork(const Pass& pass, const std::vector<Launched>& launched) {
  if (pass.reports.empty()) return false;
  bool has_paused_work = false;
  bool has_timed_work = false;
  for (std::size_t i = 0; i < WholeOf(pass).end; ++i) {
    if (launched[i].activities.empty()) continue;
    const Window& window = pass.batch.windows[i];
    const bool is_paused = window.purpose != Purpose::kSample;
    (is_paused ? has_paused_work : has_timed_work) = true;
    if (is_paused && !pass.spans.empty() &&
        !LaunchedInSpans(window, launched[i], pass.spans).activities.empty())
      return true;
  }
  return pass.spans.empty() && has_paused_work && !has_timed_work;
}

class Splitter {
 public:
  explicit Splitter(const Pass& pass) : pass_(pass) {
    const std::vector<Launched> launched = SortIntoWindows(pass.batch);
    if (MayReportPausedWork(pass, launched)) {
      throw Error(
          "The time that it gives SetIterationTime may be of work under PauseTiming, so it is not "
          "clear whether that work counts. Launch the work that is timed outside the pause, and "
          "any other outside the events.");
    }
    context_ = launched.back().activities.front()->context;
    for (std::size_t i = 0; i < WholeOf(pass).end; ++i) {
      const Window& window = pass.batch.windows[i];
      if (window.purpose != Purpose::kSample) continue;
      const Piece& piece =
          pieces_.emplace(i, PieceOf(window, launched[i], pass.spans)).first->second;
      for (auto& [offset, caused] : SortByCall(window, piece.launched)) {
        if (Counts(caused)) calls_.push_back(std::move(caused));
      }
    }
    if (!pass.spans.empty()) found_.untimed = CountUntimed(launched);
  }

  Iterations Split(const std::optional<PassSize>& shortest) {
    const Stretch whole = WholeOf(pass_);
    CallLog whole_log;
    found_.size = {pass_.iterations, calls_.size(),
                   SampleOf(PiecesOf(whole), HostTimeOf(whole, pass_), context_, whole_log)};
    found_.means = MeansOf(found_.size.total, pass_.iterations);
    found_.pause_place = FindPausePlace();
    AddMarkedIterations();
    if (found_.samples.empty() && shortest && whole.end == 1 && !AddRepeats(*shortest))
      found_.samples.clear();
    if (found_.samples.empty()) {
      found_.log = std::move(whole_log);
      if (shortest && whole.end == 1) LeaveSetUpOutOfMeans(*shortest);
    }

    if (!IsSteady(pass_.batch.windows.front().begin, pass_.batch.windows.back().end)) {
      for (std::vector<Sample>* samples : {&found_.samples, &found_.means}) {
        for (Sample& sample : *samples) sample.traits.insert(Trait::kUnsteadyClock);
      }
    }
    return std::move(found_);
  }

 private:
  // Some calls are kept only for their call stack, which only some passes take.
  static bool Counts(const Launched& caused) {
    return !caused.activities.empty() ||
           std::any_of(caused.calls.begin(), caused.calls.end(),
                       [](const HostCall* call) { return !StartsWork(call->kind); });
  }

  Untimed CountUntimed(const std::vector<Launched>& launched) const {
    const auto likeness = [](const DeviceRecord* record) {
      return std::pair(record->kind, record->name);
    };
    std::set<decltype(likeness(nullptr))> timed;
    for (const auto& [place, piece] : pieces_) {
      for (const DeviceRecord* record : piece.launched.activities) timed.insert(likeness(record));
    }
    Untimed untimed;
    for (const auto& [place, piece] : pieces_) {
      for (const DeviceRecord* record : launched[place].activities)
        untimed.alike += timed.count(likeness(record));
      untimed.alike -= piece.launched.activities.size();
      untimed.all += launched[place].activities.size() - piece.launched.activities.size();
    }
    return untimed;
  }

  std::vector<Piece> PiecesOf(Stretch stretch) const {
    std::vector<Piece> pieces;
    for (auto at = pieces_.lower_bound(stretch.first); at != pieces_.lower_bound(stretch.end); ++at)
      pieces.push_back(at->second);
    return pieces;
  }

  void Add(const std::vector<Piece>& pieces, Seconds host_time) {
    CallLog log;
    found_.samples.push_back(SampleOf(pieces, host_time, context_, log));
    if (log.items <= found_.log.items) return;
    found_.log = std::move(log);
    found_.fullest = found_.samples.size() - 1;
  }

  void AddMarkedIterations() {
    const std::vector<Stretch> marked = MarkedIterations(pass_);
    if (!EventsSpanSeveral(marked, pass_)) {
      for (const Stretch stretch : marked) Add(PiecesOf(stretch), HostTimeOf(stretch, pass_));
      return;
    }
    const Seconds mean = MeanHostTime(pass_);
    for (const Stretch stretch : marked) {
      Add(PiecesOf(stretch), mean);
      // An iteration may outlast the mean, and its span is later cut to its host time.
      Sample& sample = found_.samples.back();
      sample.host_time = std::max(sample.host_time, sample.span_time);
    }
  }

  Launched CausedBy(std::size_t first_call, std::size_t calls) const {
    Launched launched;
    for (std::size_t call = first_call; call < first_call + calls; ++call)
      Gather(calls_[call], launched);
    return launched;
  }

  PausePlace FindPausePlace() const {
    if (pass_.pauses.empty()) return PausePlace::kAfter;
    const auto has_work = [&](Stretch stretch) {
      const std::vector<Piece> pieces = PiecesOf(stretch);
      return std::any_of(pieces.begin(), pieces.end(),
                         [](const Piece& piece) { return Counts(piece.launched); });
    };
    if (!has_work({pass_.pauses.back(), WholeOf(pass_).end})) return PausePlace::kAfter;
    return has_work({0, pass_.pauses.front()}) ? PausePlace::kWithin : PausePlace::kBefore;
  }

  Sample SampleOver(const Launched& launched, CallLog& log) const {
    const Period busy = BusyPeriod(launched);
    const Window window = WindowOver(busy, pass_.batch.windows.front());
    return SampleOf({{window, launched, FindIdleTime(window, launched)}}, busy.end - busy.start,
                    context_, log);
  }

  // The first turn is set-up if it does more than the others. But where the pass does not begin
  // with the calls of the shortest, that one's extra work comes at its end, and serves all turns.
  void LeaveSetUpOutOfMeans(const PassSize& shortest) {
    if (pass_.iterations <= shortest.iterations || calls_.size() <= shortest.calls) return;
    CallLog log;
    const Sample first = SampleOver(CausedBy(0, shortest.calls), log);
    if (!first.CountsEqual(shortest.total)) return;
    log = {};
    std::vector<Sample> later =
        MeansOf(SampleOver(CausedBy(shortest.calls, calls_.size() - shortest.calls), log),
                pass_.iterations - shortest.iterations);
    if (!DidWork(later) || !DoesMore(MeansOf(first, shortest.iterations).back(), later.back()))
      return;
    found_.means = std::move(later);
    found_.log = std::move(log);
  }

  // Returns false unless the turns of the loop all do the same, one after the other. The shortest
  // pass is one turn.
  bool AddRepeats(const PassSize& shortest) {
    if (pass_.iterations <= shortest.iterations || pass_.iterations % shortest.iterations != 0 ||
        calls_.size() <= shortest.calls)
      return false;
    const auto turns = static_cast<std::size_t>(pass_.iterations / shortest.iterations);
    const std::size_t each = (calls_.size() - shortest.calls) / (turns - 1);
    if (shortest.calls + each * (turns - 1) != calls_.size()) return false;

    const Window& whole = pass_.batch.windows.front();
    // When the turn before ended on the device.
    Nanoseconds before = BusyPeriod(CausedBy(0, shortest.calls)).end;
    for (std::size_t turn = 1; turn < turns; ++turn) {
      const Launched launched = CausedBy(shortest.calls + (turn - 1) * each, each);
      const Period busy = BusyPeriod(launched);
      if (launched.activities.empty()) return false;
      if (turn >= LeadOf(turns)) {
        // Where many blocks end at once, their records may overlap the next by a hair.
        if (before == Nanoseconds() || before - busy.start > (busy.end - busy.start) / 100)
          return false;
        const Window window = WindowOver({before, busy.end}, whole);
        Add({{window, launched, FindIdleTime(window, launched)}}, busy.end - before);
      }
      before = busy.end;
    }
    return AllCountsEqual(found_.samples) && DivideBatches(shortest.iterations);
  }

  // The items of a batch may differ, and the typical one would hide a change in the others. Returns
  // false where the counts do not divide.
  bool DivideBatches(std::int64_t items) {
    if (items == 1) return true;
    for (Sample& sample : found_.samples) {
      const std::vector<Sample> means = MeansOf(sample, items);
      if (!AllCountsEqual(means)) return false;
      sample = means.front();
    }
    return true;
  }

  const Pass& pass_;
  std::uint32_t context_ = 0;            // Of our own kernels.
  std::map<std::size_t, Piece> pieces_;  // By the place of their window.
  std::vector<Launched> calls_;          // What each call that counts caused, in their order.
  Iterations found_;
};

}  // namespace

Iterations SplitIntoIterations(const Pass& pass, const std::optional<PassSize>& shortest) {
  return Splitter(pass).Split(shortest);
}

std::vector<double> HostTimesOf(const Pass& pass) {
  const std::vector<Stretch> marked = MarkedIterations(pass);
  std::vector<double> times(std::max<std::size_t>(marked.size(), 1), MeanHostTime(pass).count());
  if (!EventsSpanSeveral(marked, pass)) {
    for (std::size_t i = 0; i < marked.size(); ++i) times[i] = HostTimeOf(marked[i], pass).count();
  }
  return times;
}

}  // namespace kernelgate::internal
