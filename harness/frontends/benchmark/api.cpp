// The functions of <kernelgate/benchmark.hpp>, and Google Benchmark's part of Initialize.

#include <algorithm>
#include <clocale>
#include <fstream>
#include <iostream>

#include "frontends/benchmark/attachment.hpp"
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

// CTest reads the names from a file, as a program may print more than they.
void List(const std::vector<Registered>& chosen) {
  std::ofstream file;
  if (const char* const path = std::getenv(kListVariable)) file.open(path, std::ios::app);
  for (const Registered& registered : chosen)
    (file.is_open() ? file : std::cout) << registered.name << '\n';
  FlushStandardOutput();
}

}  // namespace

std::size_t ListOrRun(Session& session, const std::string& filter, const OwnReporters& reporters) {
  const Override driving(drives_library, true);
  SurviveFileSizeLimit();
  // From version 1.8 the library reads its own default of "0.5s" by the C locale, and would abort.
  std::setlocale(LC_NUMERIC, "C");
  if (!session.started()) {
    throw Error("The flags were not read. Call kernelgate::Initialize before RunBenchmarks.");
  }
  const std::vector<Registered> all = ListBenchmarks();
  if (all.empty()) {
    throw Error(
        "No benchmark is registered. Put the files with BENCHMARK() in the executable itself, or "
        "in an object library: the linker drops them from a static one.");
  }
  std::vector<Registered> chosen =
      Filter(all, filter, IsAttached() ? Names::kEither : Names::kShort);
  const std::size_t matched = chosen.size();
  if (::benchmark::FLAGS_benchmark_list_tests && matched > 0) {
    List(chosen);
    benchmarks_stage = std::max(benchmarks_stage, Stage::kListed);
    return matched;
  }

  benchmarks_stage = Stage::kRun;
  const bool any_on_gpu =
      std::any_of(all.begin(), all.end(), [](const Registered& one) { return one.on_gpu; });
  const std::set<std::string> wanted = session.Plan(
      {Suite::Of::kBenchmarks, NamesOf(all), NamesOf(chosen), any_on_gpu, IsAttached()});
  if (chosen.empty()) {
    throw TypedError({Failure::Kind::kEmptyFilter, "The filter '" + filter +
                                                       "' matches no benchmark." +
                                                       DidYouMean(filter, NamesOf(all)) +
                                                       " --benchmark_list_tests shows the names."});
  }
  const auto is_unwanted = [&](const Registered& one) { return wanted.count(one.name) == 0; };
  chosen.erase(std::remove_if(chosen.begin(), chosen.end(), is_unwanted), chosen.end());
  Runner(session, chosen, all.size(), reporters).RunAll();
  return matched;
}

}  // namespace internal

void Measure(::benchmark::State& state, const std::function<void()>& body, const Options& options) {
  internal::Runner* const runner = internal::Runner::Active();
  if (runner == nullptr) internal::ExitInvalid(internal::kStockMain);
  runner->Measure(state, body, options.values());
}

int RunBenchmarks() {
  using internal::Stage;
  internal::Session& session = internal::Session::Get();
  std::ostream* summary = &std::cerr;
  try {
    internal::ListOrRun(session, ::benchmark::GetBenchmarkFilter(), {});
    if (internal::benchmarks_stage == Stage::kListed) return ExitCode(Verdict::kPass);
    summary = &internal::Outputs::SummaryStream();
  } catch (const std::exception&) {
    session.AddFailure(internal::CaughtFailure());
  }
  internal::benchmarks_stage = Stage::kFinished;
  return ExitCode(session.Finish(*summary));
}

}  // namespace kernelgate
