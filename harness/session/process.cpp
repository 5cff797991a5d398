#include "session/process.hpp"

#include <atomic>
#include <cstdlib>
#include <utility>

#include "gpu/cuda_gpu.hpp"
#include "session/program_tracer.hpp"
#include "session/sudden_exit.hpp"

namespace kernelgate::internal {
namespace {

std::unique_ptr<Gpu>& GpuSlot() {
  static auto& gpu = *new std::unique_ptr<Gpu>(MakeCudaGpu());
  return gpu;
}

std::atomic<bool> tracer_is_taken = false;
std::atomic<bool> has_turn = false;
thread_local bool prepares_for_turn = false;
ProgramTracer* program_tracer = nullptr;

}  // namespace

Gpu& ProcessGpu() { return *GpuSlot(); }

void UseGpu(std::unique_ptr<Gpu> gpu) { GpuSlot() = std::move(gpu); }

void AwaitTurn(const Body& meanwhile) {
  if (has_turn || prepares_for_turn) return;
  if (const std::optional<Mailbox> mailbox = Mailbox::FromEnvironment()) {
    prepares_for_turn = true;
    if (meanwhile) meanwhile();
    prepares_for_turn = false;
    mailbox->AwaitTurn();
  }
  has_turn = true;
}

void kernelgate_trace_program() {
  AwaitTurn();
  const std::optional<Mailbox> mailbox = Mailbox::FromEnvironment();
  if (!mailbox || tracer_is_taken.exchange(true)) return;
  program_tracer = new ProgramTracer(ProcessGpu(), *mailbox);
  const auto finish = [] { program_tracer->Finish(); };
  std::atexit(finish);
  FinishBeforeSuddenExit(finish);
}

void StopTracingProgram() {
  tracer_is_taken = true;
  if (program_tracer != nullptr) program_tracer->Withdraw();
}

}  // namespace kernelgate::internal
