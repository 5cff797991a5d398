#include "session/harness.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <utility>

#include "formats/console.hpp"
#include "formats/json_text.hpp"
#include "formats/result_file.hpp"
#include "gpu/cuda_gpu.hpp"
#include "session/ctest_gpu.hpp"

namespace kernelgate::internal {

Harness::Harness() : gpu_(MakeCudaGpu()), executable_(program_invocation_name) {}

Harness& Harness::Get() {
  static auto& harness = *new Harness;
  return harness;
}

void Harness::UseGpu(std::unique_ptr<Gpu> gpu) {
  meter_.reset();
  gpu_ = std::move(gpu);
}

void Harness::AddFramework(FlagParser parser) { frameworks_.push_back(parser); }

void Harness::Initialize(int* argc, char** argv) {
  if (std::exchange(initialized_, true)) return;  // A second call would find no flags left.
  const std::vector<std::string> flags = TakeGpuFlags(argc, argv);
  for (const FlagParser parse : frameworks_) parse(argc, argv);
  Configure(flags);
  if (settings_->trace) gpu_->Attach();
  // The program's own set-up must already be on the chosen device.
  if (settings_->device) meter().Obstacle();
}

void Harness::Configure(std::vector<std::string> flags) {
  if (program_tracer_) program_tracer_->Withdraw();
  ClaimCTestGpu();
  if (mailbox_) {
    orders_ = mailbox_->ReadOrders();
    flags.insert(flags.end(), orders_.flags.begin(), orders_.flags.end());
  }
  settings_ = ParseSettings(flags);
  if (!orders_.unjudged.empty()) settings_->unjudged = ParseSettings(orders_.unjudged).gate;
  // The program may change its folder before the file is written.
  if (settings_->out) settings_->out = std::filesystem::absolute(*settings_->out);
}

void Harness::TraceProgram() {
  if (!mailbox_ || program_tracer_ || settings_) return;
  program_tracer_.emplace(*gpu_, *mailbox_);
  std::atexit([] { Get().program_tracer_->Finish(); });
}

std::set<std::string> Harness::Plan(const std::vector<std::string>& all,
                                    const std::vector<std::string>& chosen, Report& report) {
  std::set<std::string> left_out(all.begin(), all.end());
  for (const std::string& name : chosen) left_out.erase(name);
  for (const std::string& name : left_out)
    report.left_out.emplace(program_invocation_short_name, name);
  std::vector<std::string> wanted;
  for (const std::string& name : chosen) {
    if (orders_.leave_out.count({program_invocation_short_name, AsUtf8(name)}) == 0)
      wanted.push_back(name);
  }
  if (mailbox_)
    mailbox_->Plan(program_invocation_short_name, wanted, {left_out.begin(), left_out.end()});
  return {wanted.begin(), wanted.end()};
}

void Harness::AskForRestart() { mailbox_->AskForRestart(); }

const Settings& Harness::settings() {
  const std::lock_guard lock(mutex_);
  if (!settings_) Configure({});
  return *settings_;
}

Meter& Harness::meter() {
  const std::lock_guard lock(mutex_);
  if (!meter_) meter_.emplace(*gpu_, settings());
  return *meter_;
}

void Harness::Keep(Row row, Report& report) {
  row.executable = program_invocation_short_name;
  if (on_row) on_row(row);
  if (!quiet()) PrintMeasurementsForCDash(row, std::cerr);
  if (row.gpu && !settings().timeline && !orders_.whole_timeline) {
    Timeline& timeline = row.gpu->timeline;
    timeline.resize(std::min(timeline.size(), kMostStoredSpans));
    timeline.shrink_to_fit();
  }
  if (mailbox_) mailbox_->Post(row);
  if (!settings().out && !settings().timeline) {
    row.counters.clear();
    if (row.gpu) {
      Summary named;
      named.device = row.gpu->device;
      row.gpu = named;
    }
  }
  report.rows.push_back(std::move(row));
}

void Harness::Write(Report& report) {
  written_ = true;
  report.executable = executable_;
  report.versions = gpu_->versions();
  if (!quiet()) WriteTimelineFile(settings().timeline, report);
  if (!quiet()) WriteResultFile(settings().out, report);
  if (mailbox_) mailbox_->End(report);
}

int Harness::Finish(Report& report, std::ostream& out) {
  Write(report);
  if (!mailbox_) PrintSummary(report, out);
  return ExitCode(report.Overall());
}

void Harness::KeepLoose(const Row& row) {
  const std::lock_guard lock(mutex_);
  if (!settings().out && !settings().timeline && !mailbox_) return;
  if (loose_.rows.empty()) {
    static const pid_t owner = getpid();  // A forked child runs the handler too.
    std::atexit([] {
      if (getpid() == owner) Get().WriteLooseRows();
    });
  }
  loose_.gpu_skipped = loose_.gpu_skipped || row.verdict == Verdict::kSkipped;
  Keep(row, loose_);
}

void Harness::WriteLooseRows() {
  if (!written_) Write(loose_);
  if (!loose_.errors.empty()) ExitInvalid(loose_.errors.front());
}

void ExitInvalid(const std::string& message) {
  std::cout.flush();
  std::fflush(nullptr);
  std::cerr << "kernelgate: " << message << '\n';
  std::_Exit(ExitCode(Verdict::kInvalid));
}

}  // namespace kernelgate::internal
