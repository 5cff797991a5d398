#include "frontends/benchmark/runner.hpp"

#include <algorithm>
#include <utility>

#include "frontends/benchmark/pauses.hpp"
#include "frontends/exit.hpp"

namespace kernelgate::internal {
namespace {

Runner* active_runner = nullptr;

struct LibraryRefused {};

}  // namespace

Runner::Runner(Session& session, const std::vector<Registered>& chosen, std::size_t registered,
               const OwnReporters& reporters)
    : session_(session),
      pending_(chosen.begin(), chosen.end()),
      registered_(registered),
      outputs_(chosen, session.quiet(), reporters) {
  // The command must be able to tell which benchmark a crash belongs to.
  if (session.supervised())
    interleaved_ = ::benchmark::FLAGS_benchmark_enable_random_interleaving = false;
  if (::benchmark::FLAGS_benchmark_min_warmup_time > 0) {
    library_warm_up_ = Seconds(::benchmark::FLAGS_benchmark_min_warmup_time);
  }
  active_runner = this;
}

Runner::~Runner() { active_runner = nullptr; }

Runner* Runner::Active() { return active_runner; }

void Runner::RunAll() {
  SetAsideUnrunnable();
  const Override on_abort(::benchmark::internal::GetAbortHandler(), [] { throw LibraryRefused(); });
  while (!pending_.empty()) {
    try {
      RunSome();
    } catch (const LibraryRefused&) {
      const bool never_measured =
          !pending_.empty() && pending_.front().on_gpu && ledger_.empty() && !repetition_stopped_;
      BlameCurrent(Invalid(
          never_measured ? kNoMeasure
                         : "Google Benchmark refused the benchmark, as it says above. Loop over "
                           "`state` exactly once, or call Measure in place of that loop."));
    } catch (...) {
      BlameCurrent(CaughtFromUser("The benchmark"));
    }
  }
  CloseOutputs();
}

// Without a GPU their set-up would fail, so they are not started at all.
void Runner::SetAsideUnrunnable() {
  const auto needs_gpu = [](const Registered& one) { return one.on_gpu || IsAttached(); };
  const std::optional<Failure> obstacle =
      std::any_of(pending_.begin(), pending_.end(), needs_gpu) ? session_.CheckGpu() : std::nullopt;
  for (Registered& registered : std::exchange(pending_, {})) {
    if (!registered.misuse.empty()) {
      outputs_.Add(translator_.RecordNotRun(registered, Invalid(registered.misuse)));
    } else if (needs_gpu(registered) && obstacle) {
      outputs_.Add(translator_.RecordNotRun(registered, *obstacle));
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
  const bool is_everything = !library_warm_up_ && pending_.size() == registered_;
  const std::size_t before = pending_.size();
  RunMatching(is_everything ? "all" : "^(" + pattern + ")$",
              [&](Finished runs) { OnFinished(std::move(runs)); });
  if (pending_.size() == before) {
    BlameCurrent(
        Invalid("Google Benchmark did not run it. Change no registration during the run."));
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
  try {
    const Shown shown = translator_.Record(registered, std::move(runs));
    outputs_.Add(shown);
    for (const ShownRow& row : shown.rows) {
      if (row.failure && row.failure->kind == Failure::Kind::kFault) AbandonProcess(row.name);
    }
  } catch (const std::exception&) {
    session_.AddFailure(CaughtFailure());  // It is ours, so no benchmark is blamed.
  }
  if (!interleaved_) ledger_.Clear();
  repetition_stopped_ = false;
}

void Runner::BlameCurrent(const Failure& failure) {
  ledger_.Clear();
  repetition_stopped_ = false;
  if (pending_.empty()) return session_.AddFailure(failure);
  if (interleaved_) {
    session_.AddFailure(
        {failure.kind,
         failure.message + " Turn random interleaving off to see which benchmark it is."});
    return GiveUp("an interleaved benchmark broke off");
  }
  outputs_.Add(translator_.RecordNotRun(pending_.front(), failure));
  pending_.pop_front();
}

void Runner::GiveUp(const std::string& cause) {
  const Failure why = Invalid("Not run, because " + cause +
                              ". Fix that, or leave it out with --benchmark_filter=-NAME.");
  for (const Registered& registered : std::exchange(pending_, {}))
    outputs_.Add(translator_.RecordNotRun(registered, why));
}

// The benchmark's own clean-up would fail on the dead context, and might abort.
void Runner::ExitAfterFault(const Failure& fault, const std::string& name) {
  BlameCurrent(fault);
  AbandonProcess(name.empty() ? "a benchmark" : name);
}

void Runner::AbandonProcess(const std::string& faulty) {
  if (session_.supervised()) {
    session_.AskForRestart();
  } else {
    GiveUp(faulty + " left CUDA unusable");
  }
  CloseOutputs();
  ExitNow(session_.Finish(Outputs::SummaryStream()));
}

void Runner::CloseOutputs() {
  try {
    outputs_.Close();
  } catch (const Error&) {
    session_.AddFailure(CaughtFailure());
  }
}

void Runner::Measure(::benchmark::State& state, const std::function<void()>& body,
                     Options::Values options) {
  if (state.max_iterations != 1 || state.threads() != 1) return state.SkipWithError(kNoOnGpu);
  if (CaseOutcome* const first = ledger_.Find(state.counters)) {
    *first = Invalid(
        "The benchmark calls Measure twice, but a row has one time. Give each "
        "body a benchmark of its own.");
    return;
  }
  // Google Benchmark crashes if the first repetition stops and later ones do not.
  if (repetition_stopped_ && !Skip::Stopped(state)) {
    state.SkipWithError("An earlier repetition stopped with an error.");
  }
  if (library_warm_up_) options.warm_up = library_warm_up_;
  const auto watched = [&state](std::function<void()> code) -> std::function<void()> {
    if (!code) return code;
    return [&state, code = std::move(code)] {
      const Override in_body(refuses_pauses, true);
      code();
      if (Skip::Stopped(state)) throw Error("skipped");  // The library reports the user's message.
    };
  };
  for (Options::Rival& rival : options.rivals) rival.body = watched(std::move(rival.body));
  for ([[maybe_unused]] auto iteration : state) {
    const std::string name = interleaved_ || pending_.empty() ? "" : pending_[0].name;
    const Measured measured =
        session_.MeasureCase(name, body ? watched([&body] { body(); }) : body, options);
    if (measured.failure && measured.failure->kind == Failure::Kind::kFault)
      ExitAfterFault(*measured.failure, name);
    if (Skip::Stopped(state)) break;
    ledger_.Enter(measured, state.counters);
    // Without a valid time the run goes on with a stand-in, which no output shows: Google Benchmark
    // crashes when only some repetitions call SkipWithError.
    state.SetIterationTime(measured.time.value_or(Seconds(1)).count());
  }
  repetition_stopped_ = !interleaved_ && Skip::Stopped(state);
}

}  // namespace kernelgate::internal
