// How often `kernelgate run --against` fails unchanged code, and how often it misses a change.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <atomic>
#include <filesystem>
#include <map>
#include <optional>
#include <thread>

#include "base/files.hpp"
#include "bench/yardstick/scratch_file.hpp"
#include "bench/yardstick/sections.hpp"
#include "bench/yardstick/subjects.hpp"
#include "command/tools.hpp"
#include "formats/json_text.hpp"

namespace yardstick {
namespace {

using namespace kernelgate::internal;  // NOLINT(google-build-using-namespace)

using Kinds = std::map<std::string, int>;  // How many rows had each kind of change.

struct GateRun {
  std::string output;
  std::string verdict;
  Parsed changes;
};

GateRun RunAgainst(const char* old_program, const char* program, const std::string& filter) {
  const ScratchFile result("result");
  std::string output =
      OutputOf({KERNELGATE_CLI, "run", "--no-explain", "--out", result.path(), "--against",
                old_program, "--", program, "--benchmark_filter=" + filter});
  const Parsed file = ParseJson(ReadFile(result.path()));
  const Parsed& ours = file.at("kernelgate");
  if (ours.value("changes", Parsed()).empty()) throw std::runtime_error(output);
  return {std::move(output), ours.at("verdict"), ours.at("changes")};
}

std::string KindOf(const Parsed& change) { return change.at("kind"); }

// Keeps every CPU busy for as long as it lives.
class FullLoad {
 public:
  FullLoad() {
    for (std::thread& thread : threads_) {
      thread = std::thread([this] {
        while (!done_) {
        }
      });
    }
  }
  FullLoad(const FullLoad&) = delete;
  FullLoad& operator=(const FullLoad&) = delete;
  ~FullLoad() {
    done_ = true;
    for (std::thread& thread : threads_) thread.join();
  }

 private:
  std::atomic<bool> done_ = false;
  std::vector<std::thread> threads_{std::thread::hardware_concurrency()};
};

// The trial is long, so each run's line stands even if the rest is cut off.
bool PassesAgainstItself(const char* program, bool is_loaded) {
  std::optional<FullLoad> load;
  if (is_loaded) load.emplace();
  GateRun run;
  const Seconds time =
      WallTime([&] { run = RunAgainst(program, program, "-Counted|Larger|Hesitant"); });
  Kinds kinds;
  std::size_t pairs = 0;
  for (const Parsed& change : run.changes) {
    ++kinds[KindOf(change)];
    pairs = std::max(pairs, change.at("new_runs").size());
  }
  const bool passes =
      (run.verdict == "pass" || run.verdict == "unsure") && kinds.count("better") == 0;
  if (!passes) fmt::print("{}", run.output);
  fmt::print("{}{}: {}, {} after {} pairs in {:.1f} s\n",
             std::filesystem::path(program).filename().string(),
             is_loaded ? " on a loaded CPU" : "", run.verdict, kinds, pairs, time.count());
  std::fflush(stdout);
  return passes;
}

// The changes of an invalid run may rest on too few processes.
Parsed ChangesOf(const GateRun& run) {
  if (run.verdict == "invalid") throw std::runtime_error(run.output);
  return run.changes;
}

void DetectInSteadyRows() {
  struct Family {
    char initial;
    int rows;
    const char* kind;
    const char* what;
  };
  const Parsed changes = ChangesOf(RunAgainst(UNPLANTED, PLANTED, "-Counted|Larger"));
  for (const Family& family :
       {Family{'S', 100, "regressed", "3% more work in kernels of 10 us and more"},
        Family{'H', 100, "regressed", "A host stall of 20%, from 40 us"},
        Family{'E', 15, "regressed", "One more launch, copy, wait, allocation or pageable copy"},
        Family{'D', 5, "better", "Two kernels that are 10% faster than one"}}) {
    int found = 0;
    for (const Parsed& change : changes) {
      if (change.at("name").get<std::string>().front() != family.initial) continue;
      if (change.at("kind") == family.kind) {
        ++found;
      } else {
        fmt::print("  {}\n", change.dump());
      }
    }
    fmt::print("{}: {} of {} {}, {}\n", family.what, found, family.rows, family.kind,
               Met(found == family.rows));
  }
  std::fflush(stdout);
}

#ifdef NOISY
void DetectInNoisyRows() {
  Kinds kinds;
  for (const Parsed& change : ChangesOf(RunAgainst(NOISY, STALLED, "."))) ++kinds[KindOf(change)];
  fmt::print("The same stall in noisy rows: {}; none passes, {}\n", kinds,
             Met(kinds.count("same") + kinds.count("better") == 0));
}
#endif

}  // namespace

void FalseAlarms(const std::vector<std::string>& arguments) {
  if (arguments.size() > 2)
    throw std::runtime_error("false-alarms takes two numbers: the steady runs, and the noisy ones");
  std::vector<std::pair<const char*, unsigned long>> runs_of = {
      {UNPLANTED, arguments.empty() ? 5 : std::stoul(arguments[0])}};
#ifdef NOISY
  runs_of.emplace_back(NOISY, arguments.size() < 2 ? 5 : std::stoul(arguments[1]));
#endif
  bool is_quiet = true;
  for (const auto& [program, count] : runs_of) {
    for (unsigned long run = 1; run <= count; ++run)
      is_quiet = PassesAgainstItself(program, run % 5 == 0) && is_quiet;
  }
  fmt::print("No unchanged row fails or is better: {}\n", Met(is_quiet));
}

void Detection() {
  DetectInSteadyRows();
#ifdef NOISY
  DetectInNoisyRows();
#endif
}

}  // namespace yardstick
