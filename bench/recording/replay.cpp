// Runs attribution, the gate and the table on a recording. It needs no GPU.

#include <iostream>
#include <kernelgate/kernelgate.hpp>

#include "bench/recording/recording.hpp"
#include "formats/console.hpp"
#include "gate/unused_rules.hpp"
#include "session/harness.hpp"

int main(int argc, char** argv) try {
  using namespace kernelgate::internal;  // NOLINT(google-build-using-namespace)
  kernelgate::Initialize(&argc, argv);
  if (argc != 2) ExitInvalid("Usage: replay FILE [--gpu_limits=FILE] [--gpu_limit=TEXT]");
  const Settings& settings = Harness::Get().settings();

  Report report;
  Catalogue catalogue{{}, true};
  for (const Recorded& recorded : LoadRecording(argv[1])) {
    if (report.rows.empty()) {
      std::cout << "RECORDING: records captured earlier on an " << recorded.evidence.gpu.name
                << ". Nothing is measured now.\n\n";
    }
    const Measurement measurement = Replay(recorded);
    Row row;
    row.name = catalogue.names.emplace_back(recorded.name);
    kernelgate::Options::Values options;
    options.limits = recorded.limits;
    if (measurement.outcome == Outcome::kMeasured) {
      const double time = TimeColumn(measurement, options.time_metric).count();
      for (const auto& [name, amount] : recorded.amounts) row.counters[name] = amount / time;
    }
    PrintRow(report.rows.emplace_back(JudgeGpuRow(row, measurement, options, settings.gate)),
             std::cout);
  }
  ReportUnusedLimits(settings.gate, catalogue, report);
  // No result file: it could be taken for a measurement of today's code.
  PrintSummary(report, std::cout);
  std::cout << "RECORDING: this verdict is on the recording, not on this machine or this code.\n";
  return kernelgate::ExitCode(report.Overall());
} catch (const std::exception& error) {
  kernelgate::internal::ExitInvalid(error.what());
}
