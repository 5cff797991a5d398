// How often `kernelgate run --against` fails unchanged code, and how often it misses a change.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <atomic>
#include <filesystem>
#include <map>
#include <optional>
#include <thread>

#include "base/files.hpp"
#include "base/statistics.hpp"
#include "base/text.hpp"
#include "bench/yardstick/scratch_file.hpp"
#include "bench/yardstick/sections.hpp"
#include "bench/yardstick/subjects.hpp"
#include "command/supervisor.hpp"
#include "formats/json_text.hpp"

namespace yardstick {
namespace {

using namespace kernelgate::internal;  // NOLINT(google-build-using-namespace)

using Kinds = std::map<std::string, int>;  // How many rows had each kind of change.

struct GateRun {
  std::string output;
  std::string verdict;
  Parsed changes;
  Parsed rows;  // Of the new side, from every run.
};

GateRun RunAgainst(const char* old_program, const char* program, const std::string& filter) {
  const ScratchFile result("result");
  std::string output =
      OutputOf({KERNELGATE_CLI, "run", "--no-explain", "--out", result.path(), "--against",
                old_program, "--", program, "--benchmark_filter=" + filter});
  const Parsed file = ParseJson(ReadFile(result.path()));
  const Parsed& ours = file.at("kernelgate");
  if (ours.value("changes", Parsed()).empty()) throw std::runtime_error(output);
  return {std::move(output), ours.at("verdict"), ours.at("changes"), file.at("benchmarks")};
}

// A row that passes but says what noise may hide is "noisy".
std::string KindOf(const Parsed& change) {
  const std::string kind = change.at("kind");
  return kind == "same" && !change.at("findings").empty() ? "noisy" : kind;
}

int Total(const Kinds& kinds) {
  int total = 0;
  for (const auto& kind : kinds) total += kind.second;
  return total;
}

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

struct Tally {
  Kinds rows;
  int failed_runs = 0;

  bool IsQuiet() {
    const int doubted = rows["unsure"] + rows["better"];
    return failed_runs == 0 && rows["same"] + rows["noisy"] + doubted == Total(rows) &&
           100 * doubted <= Total(rows);
  }
};

// The trial is long, so each run's line stands even if the rest is cut off.
void RunAgainstItself(const char* program, bool is_loaded, Tally& tally) {
  std::optional<FullLoad> load;
  if (is_loaded) load.emplace();
  GateRun run;
  const Seconds time =
      WallTime([&] { run = RunAgainst(program, program, "-Counted|Larger|Hesitant"); });
  Kinds kinds;
  for (const Parsed& change : run.changes) {
    ++kinds[KindOf(change)];
    ++tally.rows[KindOf(change)];
    if (change.at("kind") != "same") fmt::print("  {}\n", change.dump());
  }
  // A run that is unsure for no row's sake has a doubt about all of them.
  if (run.verdict != (kinds.count("unsure") > 0 ? "unsure" : "pass")) {
    ++tally.failed_runs;
    fmt::print("{}", run.output);
  }
  fmt::print("{}{}: {}, {} in {:.1f} s\n", std::filesystem::path(program).filename().string(),
             is_loaded ? " on a loaded CPU" : "", run.verdict, kinds, time.count());
  std::fflush(stdout);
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
// The median of the row's runs, each of which sized its own stall.
double StallInPercent(const GateRun& run, const Parsed& change) {
  std::vector<double> stalls;
  for (const Parsed& row : run.rows) {
    if (row.at("name") == change.at("name")) stalls.push_back(row.at("stall_pct"));
  }
  if (stalls.empty()) throw std::runtime_error("No row is named " + change.at("name").dump());
  return Quantile(stalls, 0.5);
}

// Whether the row reports its stall, or says that it could not have caught one of that size.
bool OwnsUpToStall(const Parsed& change, double stall_pct) {
  const std::string findings = change.at("findings").dump();
  if (change.at("kind") == "regressed" || change.at("kind") == "unsure")
    return Has(findings, "host_time");
  const std::string caveat = "host_time varies between runs, so only a change of ";
  const std::size_t at = findings.find(caveat);
  return at != std::string::npos && std::stod(findings.substr(at + caveat.size())) >= stall_pct;
}

void DetectInNoisyRows() {
  Kinds kinds;
  int hidden = 0;
  const GateRun run = RunAgainst(NOISY, STALLED, ".");
  for (const Parsed& change : ChangesOf(run)) {
    ++kinds[KindOf(change)];
    const double stall_pct = StallInPercent(run, change);
    const bool owns_up = OwnsUpToStall(change, stall_pct);
    if (!owns_up) ++hidden;
    if (change.at("kind") != "regressed" || !owns_up)
      fmt::print("  A stall of {:.0f}%: {}\n", stall_pct, change.dump());
  }
  fmt::print("The same stall in noisy rows: {}; {} neither report it nor say they could not, {}\n",
             kinds, hidden, Met(hidden == 0));
}
#endif

}  // namespace

void FalseAlarms(const std::vector<std::string>& arguments) {
  if (arguments.size() > 2)
    throw std::runtime_error("false-alarms takes two numbers: the steady runs, and the noisy ones");
  std::vector<std::pair<const char*, unsigned long>> runs_of = {
      {UNPLANTED, arguments.empty() ? 75 : std::stoul(arguments[0])}};
#ifdef NOISY
  runs_of.emplace_back(NOISY, arguments.size() < 2 ? 35 : std::stoul(arguments[1]));
#endif
  int rows = 0;
  unsigned long runs = 0;
  int programs = 0;
  bool is_quiet = true;
  for (const auto& [program, count] : runs_of) {
    if (count == 0) continue;
    // Each program has its own tally, so that steady rows cannot make up for noisy ones.
    Tally tally;
    for (unsigned long run = 0; run < count; ++run) RunAgainstItself(program, run % 5 == 0, tally);
    fmt::print("In all: {}; {} of {} runs failed\n", tally.rows, tally.failed_runs, count);
    is_quiet = is_quiet && tally.IsQuiet();
    rows += Total(tally.rows);
    runs += count;
    if (count >= 20) ++programs;  // A few noisy runs would prove little.
  }
  const bool is_whole = rows >= 10'000 && runs >= 100 && programs == 2;
  fmt::print("No failure, and at most 1% unsure or better, in {} unchanged rows of {} runs: {}\n",
             rows, runs, is_quiet && !is_whole ? "so far, in a part of the trial" : Met(is_quiet));
}

void Detection() {
  DetectInSteadyRows();
#ifdef NOISY
  DetectInNoisyRows();
#endif
}

}  // namespace yardstick
