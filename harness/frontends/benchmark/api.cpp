// The functions of <kernelgate/benchmark.hpp>, and Google Benchmark's part of Initialize.

#include <algorithm>
#include <iostream>

#include "base/text.hpp"
#include "frontends/benchmark/runner.hpp"
#include "kernelgate/benchmark.hpp"

namespace kernelgate {
namespace internal {
namespace {

bool help_wanted = false;

// The library also calls this for a bad value, and would then exit with 0.
void PrintHelp() {
  ::benchmark::PrintDefaultHelp();
  std::cout << FlagHelp();
  if (!help_wanted) ExitInvalid("A --benchmark_* flag has a bad value. The usage is above.");
}

void TakeLibraryFlags(int* argc, char** argv) {
  help_wanted = std::find(argv, argv + *argc, std::string_view("--help")) != argv + *argc;
  ::benchmark::Initialize(argc, argv, PrintHelp);
  for (int i = 1; i < *argc; ++i) {
    if (StartsWith(argv[i], "--benchmark_")) {
      throw Error(std::string(argv[i]) +
                  ": Google Benchmark knows no such flag or value. --help lists them.");
    }
  }
}

const bool kRegistered = (Harness::Get().AddFramework(TakeLibraryFlags), true);

std::vector<Registered> Choose(const std::vector<Registered>& all) {
  if (all.empty()) {
    throw Error(
        "No benchmark is registered. Put the files with BENCHMARK() in the executable itself, or "
        "in an object library: the linker drops them from a static one.");
  }
  const std::string filter = ::benchmark::GetBenchmarkFilter();
  std::vector<Registered> chosen = Filter(all, filter);
  if (chosen.empty()) {
    std::vector<std::string> names;
    names.reserve(all.size());
    for (const Registered& registered : all) names.push_back(registered.name);
    throw Error("The filter '" + filter + "' matches no benchmark." + DidYouMean(filter, names) +
                " --benchmark_list_tests shows the names.");
  }
  return chosen;
}

int ListOrRun(Harness& harness) {
  if (!harness.initialized()) {
    throw Error("The flags were not read. Call kernelgate::Initialize before RunBenchmarks.");
  }
  const std::vector<Registered> all = ListBenchmarks();
  const std::vector<Registered> chosen = Choose(all);
  if (!::benchmark::FLAGS_benchmark_list_tests) return Runner(harness, all, chosen).RunAll();
  for (const Registered& registered : chosen) std::cout << registered.name << '\n';
  return ExitCode(Verdict::kPass);
}

}  // namespace
}  // namespace internal

void Measure(::benchmark::State& state, const std::function<void()>& body, const Options& options) {
  internal::Runner* const runner = internal::Runner::Active();
  if (runner == nullptr) internal::ExitInvalid(internal::kStockMain);
  runner->Measure(state, body, options.values());
}

int RunBenchmarks() {
  internal::Harness& harness = internal::Harness::Get();
  try {
    return internal::ListOrRun(harness);
  } catch (const Error& error) {
    internal::Report report;
    report.errors.emplace_back(error.what());
    return harness.Finish(report, std::cerr);
  }
}

}  // namespace kernelgate
