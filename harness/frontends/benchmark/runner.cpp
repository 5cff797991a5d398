#include "frontends/benchmark/runner.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "measure/call_runner.hpp"

namespace kernelgate::internal {
namespace {

Runner* active_runner = nullptr;

struct LibraryRefused {};

}  // namespace

Runner::Runner(Harness& harness, const std::vector<Registered>& all,
               const std::vector<Registered>& chosen)
    : harness_(harness), ledger_(harness.settings().gate), outputs_(chosen, harness.quiet()) {
  for (const Registered& registered : all) {
    catalogue_.names.push_back(registered.name);
    catalogue_.any_on_gpu = catalogue_.any_on_gpu || registered.on_gpu;
  }
  std::vector<std::string> names;
  names.reserve(chosen.size());
  for (const Registered& registered : chosen) names.push_back(registered.name);
  const std::set<std::string> wanted = harness.Plan(catalogue_.names, names, report_);
  std::copy_if(chosen.begin(), chosen.end(), std::back_inserter(pending_),
               [&](const Registered& registered) { return wanted.count(registered.name) > 0; });
  // The command must be able to tell which benchmark a crash belongs to.
  if (harness.supervised())
    interleaved_ = ::benchmark::FLAGS_benchmark_enable_random_interleaving = false;
  if (::benchmark::FLAGS_benchmark_min_warmup_time > 0) {
    library_warm_up_ = Seconds(::benchmark::FLAGS_benchmark_min_warmup_time);
  }
  active_runner = this;
}

Runner::~Runner() { active_runner = nullptr; }

Runner* Runner::Active() { return active_runner; }

int Runner::RunAll() {
  SetAsideUnrunnable();
  const Override on_abort(::benchmark::internal::GetAbortHandler(), [] { throw LibraryRefused(); });
  while (!pending_.empty()) {
    try {
      RunSome();
    } catch (const LibraryRefused&) {
      BlameCurrent(pending_.front().on_gpu && ledger_.empty() && !repetition_stopped_
                       ? kNoMeasure
                       : "Google Benchmark refused the benchmark, as it says above. Loop over "
                         "`state` exactly once, or call Measure in place of that loop.");
    } catch (...) {
      BlameCurrent(DescribeException("The benchmark"));
    }
  }
  return Finish();
}

// Without a GPU their set-up would fail, so they are not started at all.
void Runner::SetAsideUnrunnable() {
  const bool needs_gpu =
      std::any_of(pending_.begin(), pending_.end(),
                  [](const Registered& registered) { return registered.on_gpu; });
  const std::optional<Measurement> obstacle =
      needs_gpu ? harness_.meter().Obstacle() : std::nullopt;
  for (Registered& registered : std::exchange(pending_, {})) {
    if (!registered.misuse.empty()) {
      Record(NotRun(registered, NotMeasured(Outcome::kInvalid, registered.misuse)));
    } else if (registered.on_gpu && obstacle) {
      report_.gpu_skipped = true;
      Record(NotRun(registered, *obstacle));
    } else {
      pending_.push_back(std::move(registered));
    }
  }
}

void Runner::RunSome() {
  constexpr std::size_t kLongestPattern = 20000;  // std::regex recurses on each alternative.
  // The library's warm-up would repeat whole measurements, so GPU benchmarks run apart without it.
  const bool on_gpu = pending_.front().on_gpu;
  const Override warm_up(::benchmark::FLAGS_benchmark_min_warmup_time,
                         on_gpu ? 0 : ::benchmark::FLAGS_benchmark_min_warmup_time);
  std::string pattern;
  for (const Registered& registered : pending_) {
    if (pattern.size() > kLongestPattern || (library_warm_up_ && registered.on_gpu != on_gpu))
      break;
    pattern += (pattern.empty() ? "" : "|") + EscapeForFilter(registered.full_name);
  }
  const bool is_everything = !library_warm_up_ && pending_.size() == catalogue_.names.size();
  const std::size_t before = pending_.size();
  RunMatching(is_everything ? "all" : "^(" + pattern + ")$",
              [&](Finished runs) { OnFinished(std::move(runs)); });
  if (pending_.size() == before) {
    BlameCurrent("Google Benchmark did not run it. Change no registration during the run.");
  }
}

void Runner::OnFinished(Finished runs) {
  const std::string name =
      (runs.singles.empty() ? runs.aggregates : runs.singles)[0].run_name.str();
  auto found = std::find_if(pending_.begin(), pending_.end(), [&](const Registered& registered) {
    return registered.full_name == name;
  });
  if (found == pending_.end()) return;  // It shares its name with one that was still to run.
  const Registered registered = std::move(*found);
  pending_.erase(found);
  Record(ledger_.Judge(registered, std::move(runs)));
  if (!interleaved_) ledger_.Clear();
  repetition_stopped_ = false;
}

void Runner::Record(const Judged& judged) {
  outputs_.Add(judged);
  for (const Row& row : judged.rows) harness_.Keep(row, report_);
}

void Runner::BlameCurrent(const std::string& reason) {
  ledger_.Clear();
  repetition_stopped_ = false;
  if (interleaved_) {
    report_.errors.push_back(reason +
                             " Turn random interleaving off to see which benchmark it is.");
    GiveUp("an interleaved benchmark broke off");
    return;
  }
  Record(NotRun(pending_.front(), NotMeasured(Outcome::kInvalid, reason)));
  pending_.pop_front();
}

void Runner::GiveUp(const std::string& cause) {
  const Measurement why = NotMeasured(
      Outcome::kInvalid,
      "Not run, because " + cause + ". Fix that, or leave it out with --benchmark_filter=-NAME.");
  for (const Registered& registered : std::exchange(pending_, {})) Record(NotRun(registered, why));
}

int Runner::Finish() {
  try {
    outputs_.Close();
  } catch (const Error& error) {
    report_.errors.emplace_back(error.what());
  }
  ReportUnusedLimits(harness_.settings().gate, catalogue_, report_);
  return harness_.Finish(report_, Outputs::SummaryStream());
}

void Runner::Measure(::benchmark::State& state, const Body& body, Options::Values options) {
  if (state.max_iterations != 1 || state.threads() != 1) return state.SkipWithError(kNoOnGpu);
  if (Measurement* const first = ledger_.Find(state.counters)) {
    *first = NotMeasured(Outcome::kInvalid,
                         "The benchmark calls Measure twice, but a row has one time. Give each "
                         "body a benchmark of its own.");
    return;
  }
  // Google Benchmark crashes if the first repetition stops and later ones do not.
  if (repetition_stopped_ && !Skip::Stopped(state)) {
    state.SkipWithError("An earlier repetition stopped with an error.");
  }
  if (library_warm_up_) options.warm_up = library_warm_up_;
  const Body watched_body = [&] {
    body();
    if (Skip::Stopped(state)) throw Error("skipped");  // The library reports the user's message.
  };
  for ([[maybe_unused]] auto iteration : state) {
    const std::string name = interleaved_ || pending_.empty() ? "" : pending_[0].name;
    Measurement measurement = harness_.meter().Take(body ? watched_body : body, options, name);
    if (measurement.outcome == Outcome::kFault) {
      // The benchmark's own clean-up would fail on the dead context, and might abort.
      BlameCurrent(measurement.reason);
      harness_.supervised() ? harness_.AskForRestart()
                            : GiveUp((name.empty() ? "a benchmark" : name) + " left CUDA unusable");
      const int code = Finish();
      std::fflush(nullptr);
      std::_Exit(code);
    }
    if (Skip::Stopped(state)) break;
    if (measurement.outcome == Outcome::kSkipped) report_.gpu_skipped = true;
    state.SetIterationTime(ledger_.Enter(std::move(measurement), options, state.counters).count());
  }
  repetition_stopped_ = !interleaved_ && Skip::Stopped(state);
}

}  // namespace kernelgate::internal
