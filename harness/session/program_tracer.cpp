#include "session/program_tracer.hpp"

#include <unistd.h>

#include <csignal>
#include <iostream>
#include <utility>

#include "base/text.hpp"
#include "measure/faults.hpp"
#include "trace/attribution.hpp"

namespace kernelgate::internal {

ProgramTracer::ProgramTracer(Gpu& gpu, Mailbox mailbox) : gpu_(gpu), mailbox_(std::move(mailbox)) {
  profile_.pid = getpid();
  Attempt([&] {
    Tracer& tracer = gpu_.tracer();
    tracer.SetMode(TraceMode::kConcurrent, Scrutiny::kWatchful);
    tracer_ = &tracer;
    // The program's signals must go to its own threads.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    watcher_ = std::thread([this] { Watch(); });
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  });
  const std::lock_guard lock(mutex_);
  Post();
}

void ProgramTracer::Attempt(const Body& step) {
  try {
    step();
  } catch (const std::exception& error) {
    if (profile_.problem.empty()) profile_.problem = error.what();
  }
}

void ProgramTracer::Watch() {
  std::unique_lock lock(mutex_);
  bool had_news = false;
  while (!wake_.wait_for(lock, std::chrono::milliseconds(100), [&] { return stopping_; })) {
    Attempt([&] {
      // A process that is about to abort on a fault gets no later chance to tell of it.
      if (tracer_->Fault() && profile_.problem.empty()) {
        Complete();
        had_news = true;
      }
      Records records = tracer_->Collect();
      const bool has_news = !records.activities.empty() || !records.calls.empty();
      if (!std::exchange(had_news, has_news) && !has_news) return;
      Collect(std::move(records));
      Post();
    });
  }
}

void ProgramTracer::Collect(Records records) {
  builder_.Add(std::move(records));
  for (const int device : builder_.devices()) {
    if (described_.insert(device).second) profile_.gpus.push_back(gpu_.Describe(device));
  }
}

void ProgramTracer::Complete() {
  std::optional<std::string> fault = tracer_->Fault();
  try {
    if (!fault) gpu_.device().Synchronize();
  } catch (const GpuFault& error) {
    if (!StartsWith(error.what(), "CUDA_ERROR_DEINITIALIZED")) fault = error.what();
  } catch (const Error&) {
    // CUDA is shutting down. Any work that it cut short shows as unfinished records.
  }
  Attempt([&] {
    Collect(tracer_->Drain());
    Collect({});
  });
  if (fault) {
    profile_.problem = ExplainFault(WithKernelsInFlight(*fault, builder_.Unfinished()), "");
  }
}

void ProgramTracer::Post() {
  try {
    // A whole timeline is too large to be written ten times a second.
    builder_.Fill(profile_, profile_.complete && mailbox_.ReadOrders().whole_timeline
                                ? SIZE_MAX
                                : kMostStoredSpans);
    mailbox_.Post(profile_);
  } catch (const Error& error) {
    // The command then finds the profile missing or incomplete.
    std::cerr << "kernelgate: " << error.what() << '\n';
  }
}

bool ProgramTracer::Stop() {
  std::unique_lock lock(mutex_);
  const bool was_running = !std::exchange(stopping_, true);
  lock.unlock();
  wake_.notify_one();
  if (watcher_.joinable()) watcher_.join();
  return was_running;
}

void ProgramTracer::Finish() {
  if (getpid() != profile_.pid || !Stop()) return;
  if (tracer_ != nullptr) {
    Complete();
    Attempt([&] {
      if (!tracer_->StillReceives()) throw Error(kRecordsTaken);
      if (const std::optional<std::string> failure = tracer_->TakeFailedCall())
        throw Error(*failure);
      builder_.RequireComplete();
    });
    profile_.versions = gpu_.versions();
  }
  profile_.complete = true;
  Post();
}

void ProgramTracer::Withdraw() {
  if (!Stop()) return;
  Attempt([&] {
    if (tracer_ != nullptr) tracer_->SetMode(TraceMode::kOff, Scrutiny::kLean);
  });
  mailbox_.WithdrawProfile();
}

}  // namespace kernelgate::internal
