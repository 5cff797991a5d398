// Runs attribution, the gate and the table on a recording. It needs no GPU.

#include <iostream>

#include "bench/recording/recording.hpp"
#include "formats/console.hpp"
#include "formats/console_row.hpp"
#include "frontends/exit.hpp"
#include "gate/unused_rules.hpp"
#include "session/judging.hpp"
#include "session/settings.hpp"

int main(int argc, char** argv) try {
  using namespace kernelgate::internal;  // NOLINT(google-build-using-namespace)
  const Settings settings = ParseSettings(TakeGpuFlags(&argc, argv));
  if (argc != 2) ExitInvalid("Usage: replay FILE [--gpu_limits=FILE] [--gpu_limit=TEXT]");

  Report report;
  for (const Recorded& recorded : LoadRecording(argv[1])) {
    if (report.judged.empty()) {
      std::cout << "RECORDING: records captured earlier on an " << recorded.evidence.gpu.name
                << ". Nothing is measured now.\n\n";
    }
    const Measurement measurement = Replay(recorded);
    Case which{recorded.name};
    if (const std::optional<Times>& times = measurement.seen.times) {
      for (const auto& [name, amount] : recorded.amounts)
        which.counters[name] = amount / times->real.count();
    }
    PrintRow(report.judged.emplace_back(JudgeMeasurement(measurement, which, settings.gate)),
             std::cout);
  }
  ReportUnusedRules(settings.gate, {Catalogue::Of::kBenchmarks, true}, report);
  // No result file: it could be taken for a measurement of today's code.
  PrintSummary(report, std::cout);
  std::cout << "RECORDING: this verdict is on the recording, not on this machine or this code.\n";
  return kernelgate::ExitCode(report.Overall());
} catch (const std::exception& error) {
  kernelgate::internal::ExitInvalid(error.what());
}
