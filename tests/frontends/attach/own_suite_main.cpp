// A suite's own main, which knows nothing of kernelgate.

#include <benchmark/benchmark.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <string>

#define REENTER "_ZN9benchmark23MaybeReenterWithoutASLREiPPc"
void MaybeReenter(int argc, char** argv) asm("__wrap_" REENTER);

// Stands in for MaybeReenterWithoutASLR after version 1.9.5, which tries a child before it restarts
// the program. A static Google Benchmark that has the function overrides it.
[[gnu::weak]] void FakeReenter(int argc, char** argv) asm(REENTER);
void FakeReenter(int argc, char** argv) {
  const std::string probe = "--probe";
  if (argc == 2 && argv[1] == probe) std::exit(0);
  if (fork() == 0) execl(argv[0], argv[0], probe.c_str(), nullptr);
  int status = 0;
  if (wait(&status) < 0 || status != 0) std::abort();
  unsetenv("FAKE_RESTART");
  execv(argv[0], argv);
}

int main(int argc, char** argv) {
  if (std::getenv("FAKE_RESTART") != nullptr) MaybeReenter(argc, argv);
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
