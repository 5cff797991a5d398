// A suite's own main, which knows nothing of kernelgate.

#include <benchmark/benchmark.h>

#include <cstdlib>
#include <iostream>

int main(int argc, char** argv) {
  std::cout << "A banner\n";
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  if (std::getenv("FAKE_NO_RUN") != nullptr) return 0;
  if (std::getenv("FAKE_TWO_RUNS") != nullptr) {
    benchmark::JSONReporter reporter;
    benchmark::RunSpecifiedBenchmarks(&reporter, "^Queued");
  }
  benchmark::RunSpecifiedBenchmarks();
  std::cout << "A footer\n";
  if (std::getenv("FAKE_SUDDEN_EXIT") != nullptr) std::_Exit(0);
  std::exit(0);
}
