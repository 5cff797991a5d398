#include "frontends/attach/program.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "frontends/attach/passes.hpp"
#include "frontends/benchmark/runner.hpp"
#include "frontends/exit.hpp"

namespace kernelgate::internal {
namespace {

pid_t attached_process = 0;  // Zero once its exit code is settled.
bool help_was_asked = false;
std::vector<char*> whole_command_line;  // With a null after it.

// The linker cannot reach the calls inside a shared benchmark_main, so this stands in for it.
int StockMain(int argc, char** argv, char** /*environment*/) {
  ::benchmark::Initialize(&argc, argv);
  if (::benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  RunSpecified({}, ::benchmark::GetBenchmarkFilter());
  ::benchmark::Shutdown();
  return 0;
}

bool IsInSharedStockMain(Main main) {
  Dl_info place{};
  return dladdr(reinterpret_cast<void*>(main), &place) != 0 &&
         std::strstr(place.dli_fname, "libbenchmark_main") != nullptr;
}

// Where there is no GPU and nothing was asked of kernelgate, the suite runs as it always did.
bool MayStandAside(Session& session) {
  if (session.wants_every_case()) return false;
  const std::optional<Failure> obstacle = session.CheckGpu();
  return obstacle && obstacle->kind == Failure::Kind::kNotTraced;
}

// The filter with which Google Benchmark should run or list the suite by itself, if it should.
std::optional<std::string> FilterToStandAside(Session& session, const std::string& filter) {
  const std::vector<Registered> all = ListBenchmarks();
  if (std::any_of(all.begin(), all.end(), [](const Registered& one) { return one.on_gpu; }))
    return std::nullopt;
  if (::benchmark::FLAGS_benchmark_list_tests)
    return std::getenv(kListVariable) == nullptr ? std::optional(filter) : std::nullopt;
  if (!MayStandAside(session)) return std::nullopt;

  // CTest chooses by our names, which leave out "/manual_time".
  const std::vector<Registered> chosen = Filter(all, filter, Names::kEither);
  if (chosen.size() <= Filter(all, filter, Names::kFull).size()) return filter;
  std::string names;
  for (const Registered& one : chosen)
    names += (names.empty() ? "" : "|") + EscapeForFilter(one.full_name);
  return "^(" + names + ")$";
}

}  // namespace

void MaybeRestart(void (*restart)(int argc, char** argv)) {
  // A process that exits in there is a helper of the library's, and owes no benchmarks.
  const Override no_verdict(attached_process, 0);
  restart(static_cast<int>(whole_command_line.size()) - 1, whole_command_line.data());
}

// The program may run its benchmarks in several calls, so the session ends only with it.
int SettleExit(int own_code) {
  if (attached_process != getpid()) return own_code;  // As in a forked child.
  attached_process = 0;
  Session& session = Session::Get();
  int code = 0;
  if (Runner::Active() != nullptr) {
    if (const std::optional<Failure> failure = session.FinishAtExit()) {
      std::cerr << "kernelgate: " << failure->message << '\n';
      code = ExitCode(Verdict::kInvalid);
    }
  } else if (benchmarks_stage == Stage::kRun) {
    code = ExitCode(session.Finish(Outputs::SummaryStream()));
  } else if (benchmarks_stage == Stage::kNotRun && own_code == 0 && !help_was_asked &&
             !MayStandAside(session)) {
    session.AddFailure(Invalid(
        "Attaching did not take: the program ended without a call of RunSpecifiedBenchmarks that "
        "kernelgate could see. Check its flags. The call must be in the executable that links "
        "kernelgate::attach, not in a shared library, and Google Benchmark must be compiled "
        "without LTO."));
    code = ExitCode(session.Finish(std::cerr));
  }
  std::cout.flush();
  std::fflush(nullptr);
  return own_code != 0 && code != ExitCode(Verdict::kInvalid) && code != ExitCode(Verdict::kFail)
             ? own_code
             : code;
}

int RunAttached(Main main, int argc, char** argv, char** environment) {
  measure_own_loop = MeasureOwnLoop;
  whole_command_line.assign(argv, argv + argc + 1);
  help_was_asked = std::find(argv, argv + argc, std::string_view("--help")) != argv + argc;
  if (help_was_asked) std::cout << FlagHelp() << std::flush;
  if (const std::optional<Failure> failure = Session::Get().StartAlone(&argc, argv))
    ExitInvalid(failure->message);
  attached_process = getpid();
  on_exit(
      [](int status, void* /*unused*/) {
        if (const int code = SettleExit(status); code != status) std::_Exit(code);
      },
      nullptr);
  return SettleExit((IsInSharedStockMain(main) ? StockMain : main)(argc, argv, environment));
}

std::size_t RunSpecified(const OwnReporters& reporters, const std::string& filter) {
  const Override driving(drives_library, true);
  Session& session = Session::Get();
  ForgetInstances();
  std::optional<std::string> stock_filter;
  try {
    if (!IsAttached()) {
      ExitInvalid(
          "Attaching did not take: main was not reached through kernelgate. Link "
          "kernelgate::attach to the executable itself, and run the benchmarks from its main.");
    }
    stock_filter = FilterToStandAside(session, filter);
    if (!stock_filter) return ListOrRun(session, filter, reporters);
  } catch (const std::exception&) {
    session.AddFailure(CaughtFailure());
    benchmarks_stage = Stage::kRun;
    return 0;
  }
  benchmarks_stage = std::max(benchmarks_stage, Stage::kListed);
  return ::benchmark::RunSpecifiedBenchmarks(reporters.display, reporters.file, *stock_filter);
}

}  // namespace kernelgate::internal
