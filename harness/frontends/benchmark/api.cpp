// The functions of <kernelgate/benchmark.hpp>, and Google Benchmark's part of Initialize.

#include <algorithm>
#include <clocale>
#include <iostream>

#include "frontends/benchmark/runner.hpp"
#include "frontends/exit.hpp"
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

const bool kRegistered = (Session::Get().AddFramework(TakeLibraryFlags), true);

std::vector<std::string> NamesOf(const std::vector<Registered>& benchmarks) {
  std::vector<std::string> names;
  names.reserve(benchmarks.size());
  for (const Registered& registered : benchmarks) names.push_back(registered.name);
  return names;
}

Verdict Refuse(const Failure& failure, Session& session) {
  session.AddFailure(failure);
  return session.Finish(std::cerr);
}

Verdict ListOrRun(Session& session) {
  if (!session.started()) {
    throw Error("The flags were not read. Call kernelgate::Initialize before RunBenchmarks.");
  }
  const std::vector<Registered> all = ListBenchmarks();
  if (all.empty()) {
    throw Error(
        "No benchmark is registered. Put the files with BENCHMARK() in the executable itself, or "
        "in an object library: the linker drops them from a static one.");
  }
  const std::string filter = ::benchmark::GetBenchmarkFilter();
  std::vector<Registered> chosen = Filter(all, filter);
  if (::benchmark::FLAGS_benchmark_list_tests && !chosen.empty()) {
    for (const Registered& registered : chosen) std::cout << registered.name << '\n';
    FlushStandardOutput();
    return Verdict::kPass;
  }

  const bool any_on_gpu =
      std::any_of(all.begin(), all.end(), [](const Registered& one) { return one.on_gpu; });
  const std::set<std::string> wanted =
      session.Plan({Suite::Of::kBenchmarks, NamesOf(all), NamesOf(chosen), any_on_gpu});
  if (chosen.empty()) {
    return Refuse(
        {Failure::Kind::kEmptyFilter, "The filter '" + filter + "' matches no benchmark." +
                                          DidYouMean(filter, NamesOf(all)) +
                                          " --benchmark_list_tests shows the names."},
        session);
  }
  const auto is_unwanted = [&](const Registered& one) { return wanted.count(one.name) == 0; };
  chosen.erase(std::remove_if(chosen.begin(), chosen.end(), is_unwanted), chosen.end());
  return Runner(session, chosen, all.size()).RunAll();
}

}  // namespace
}  // namespace internal

void Measure(::benchmark::State& state, const std::function<void()>& body, const Options& options) {
  internal::Runner* const runner = internal::Runner::Active();
  if (runner == nullptr) internal::ExitInvalid(internal::kStockMain);
  runner->Measure(state, body, options.values());
}

int RunBenchmarks() {
  internal::Session& session = internal::Session::Get();
  internal::SurviveFileSizeLimit();
  // From version 1.8 the library reads its own default of "0.5s" by the C locale, and would abort.
  std::setlocale(LC_NUMERIC, "C");
  try {
    return ExitCode(internal::ListOrRun(session));
  } catch (const std::exception&) {
    return ExitCode(internal::Refuse(internal::CaughtFailure(), session));
  }
}

}  // namespace kernelgate
