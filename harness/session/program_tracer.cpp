#include "session/program_tracer.hpp"

#include <unistd.h>

#include <iostream>
#include <utility>

#include "gpu/open_ranges.hpp"
#include "gpu/stacks.hpp"
#include "measure/faults.hpp"
#include "trace/attribution.hpp"

namespace kernelgate::internal {

namespace {

// Only this process can read its own call stacks.
void NameCallers(CallLog& log) {
  CallerNames callers;
  const auto name = [&](CallSite& site, std::string_view kernel) {
    if (site.stack) site.caller = std::make_shared<std::string>(callers.Of(site, kernel));
  };
  for (Step& step : log.steps) name(step.site, step.record.name);
  for (HostCall& call : log.waits) name(call.site, "");
  for (HostCall& call : log.allocations) name(call.site, "");
}

}  // namespace

ProgramTracer::ProgramTracer(Gpu& gpu, Mailbox mailbox) : gpu_(gpu), mailbox_(std::move(mailbox)) {
  const std::lock_guard lock(mutex_);
  profile_.pid = getpid();
  profile_.born = std::chrono::steady_clock::now().time_since_epoch();
  Attempt([&] {
    Tracer& tracer = gpu_.tracer();
    tracer.SetMode(TraceMode::kConcurrent, CallbackLevel::kCalls);
    tracer_ = &tracer;
    clocks_ = tracer.ReadClocks();
    tracer.TakeRangeEntries(false);  // They ended before CUDA started, perhaps in a parent.
    memory_ = std::make_unique<MemoryWatch>(MemoryWatch::Of::kProcess);
    memory_->Enter(true);
    watch_ = std::make_unique<NeighbourWatch>(gpu_);
    ticker_ = std::make_unique<Ticker>(std::chrono::milliseconds(100),
                                       [this] { Attempt([&] { PostNews(); }); });
  });
  Post();
}

void ProgramTracer::Attempt(const Body& step) {
  try {
    step();
  } catch (const std::exception&) {
    if (profile_.problem.empty()) profile_.problem = CaughtFailure().message;
  }
}

void ProgramTracer::PostNews() {
  const std::lock_guard lock(mutex_);
  // A process that is about to abort on a fault gets no later chance to tell of it.
  if (tracer_->Fault() && profile_.problem.empty()) {
    Complete();
    had_news_ = true;
  }
  CheckClock();
  builder_.ranges().AddEnded(tracer_->TakeRangeEntries(false));
  Records records = tracer_->Collect();
  const bool has_news = !records.activities.empty() || !records.calls.empty();
  // The builder counts records at the next Add, so Add is called once more after the last ones.
  if (!std::exchange(had_news_, has_news) && !has_news) return;
  builder_.Add(std::move(records));
  Post();
}

void ProgramTracer::CheckClock() {
  const Mark now = tracer_->ReadClocks();
  if (!IsSteady(std::exchange(clocks_, now), now)) builder_.Note(Trait::kUnsteadyClock);
}

void ProgramTracer::Complete() {
  CheckClock();
  std::optional<std::string> fault = tracer_->Fault();
  try {
    if (!fault) gpu_.device().Synchronize();
  } catch (const GpuFault& error) {
    fault = error.what();
  } catch (const Error&) {
    // CUDA is shutting down. Any work that it cut short shows as unfinished records.
  }
  Attempt([&] {
    builder_.Add(tracer_->Drain());
    builder_.Add({});
  });
  if (fault) {
    profile_.problem = ExplainFault(WithKernelsInFlight(*fault, builder_.Unfinished()), "");
  }
}

void ProgramTracer::Post() {
  try {
    // A whole timeline is too large to be written ten times a second.
    builder_.Fill(profile_, profile_.complete && mailbox_.ReadOptions().whole_timeline
                                ? SIZE_MAX
                                : kMostStoredSpans);
    Attempt([&] { profile_.gpus = DevicesAt(profile_.total.devices, gpu_); });
    profile_.posted = std::chrono::steady_clock::now().time_since_epoch();
    mailbox_.Post(profile_);
  } catch (const std::exception&) {
    // The command then finds the profile missing or incomplete.
    std::cerr << "kernelgate: " << CaughtFailure().message << '\n';
  }
}

bool ProgramTracer::Stop() {
  if (stopped_.exchange(true)) return false;
  ticker_.reset();
  return true;
}

void ProgramTracer::Finish() {
  if (getpid() != profile_.pid) return;
  const std::lock_guard lock(finishing_);
  if (!Stop()) return;
  if (watch_) {
    builder_.ranges().AddEnded(tracer_->TakeRangeEntries(true));
    Complete();
    Attempt([&] {
      profile_.holders = watch_->Finish();
      if (!tracer_->StillReceives()) throw Error(kRecordsTaken);
      if (const std::optional<std::string> failure = tracer_->TakeFailedCall())
        throw Error(*failure);
      builder_.RequireComplete();
      profile_.ranges = builder_.ranges().Finish();
      for (auto& [name, range] : profile_.ranges) {
        NameCallers(range.log);
        range.memory = FinishMemoryOfRange(name);
      }
      profile_.memory = memory_->Finish();
    });
    profile_.versions = gpu_.versions();
  }
  profile_.complete = true;
  Post();
}

void ProgramTracer::Withdraw() {
  if (!Stop()) return;
  watch_.reset();
  memory_.reset();
  Attempt([&] {
    if (tracer_ != nullptr) tracer_->SetMode(TraceMode::kOff);
  });
  mailbox_.WithdrawProfile();
}

}  // namespace kernelgate::internal
