#include "base/files.hpp"
#include "formats/json_text.hpp"
#include "tests/support/matchers.hpp"

namespace kernelgate::internal {
namespace {

class Attached : public testing::Test {
 protected:
  using Words = std::vector<std::string>;

  static Exited Run(const std::string& filter, Words flags = {}, const Words& variables = {},
                    const char* program = FAKE_SUITE) {
    flags.insert(flags.begin(), {program, "--benchmark_filter=" + filter});
    return RunProgram(flags, variables);
  }

  // As Google Benchmark's own file has it.
  Parsed RowOf(const std::string& filter, std::size_t place = 0) const {
    const Exited exited = Run(filter, {"--benchmark_out=" + file});
    EXPECT_THAT(exited, ExitsWith(0));
    return ParseJson(ReadFile(file)).at("benchmarks").at(place);
  }

  // Of an iteration.
  struct Figures {
    double microseconds = 0;
    double kernels = 0;
    double memsets = 0;
    double waits = 0;

    Figures Kernels(double count) const { return {microseconds, count, memsets, waits}; }
    Figures Memsets(double count) const { return {microseconds, kernels, count, waits}; }
    Figures Waits(double count) const { return {microseconds, kernels, memsets, count}; }
  };

  static Figures Takes(double microseconds) { return {microseconds, 1}; }

  void Expect(const std::string& filter, Figures expected) const {
    SCOPED_TRACE(filter);
    const Parsed row = RowOf(filter);
    EXPECT_NEAR(1e6 * row.at("gpu_time").get<double>(), expected.microseconds, 0.1);
    EXPECT_EQ(row.at("kernel_count"), expected.kernels);
    EXPECT_EQ(row.at("memset_count"), expected.memsets);
    EXPECT_EQ(row.at("sync_count"), expected.waits);
    EXPECT_EQ(row.at("alloc_count"), 0);
  }

  TempFolder folder;
  std::string file = folder / "r.json";
};

TEST_F(Attached, CountsOneIterationOfAnyKindOfLoop) {
  for (const char* name : {"^Synced", "^Once", "^Fixture"}) Expect(name, Takes(20).Waits(1));
  Expect("^Queued", Takes(40).Kernels(2));
  Expect("^Batched", Takes(20));
  Expect("^Paused", Takes(25).Memsets(1));
  EXPECT_THAT(Run("^Once"), ExitsWith(0, "only one iteration"));
}

TEST_F(Attached, DividesTheWholeLoopByItsIterations) {
  Expect("^LateWork", Takes(234).Waits(1));
  EXPECT_THAT(Run("^LateWork", {"--gpu_limit=memcpy_count == 0"}),
              ExitsWith(1, "1 x [memcpy D2H]"));
  Expect("^SlowStart", Takes(106.7));
  Expect("^EightStreams", Takes(125));
  Expect("^Alternating", Takes(20));
  for (const char* name : {"^MixedBatch/0", "^MixedBatch/1"}) Expect(name, Takes(200));
  Expect("^OneLaunch/0", Takes(10).Kernels(0.01));
  Expect("^OneLaunch/1", Takes(15).Kernels(0.01).Memsets(1));
}

TEST_F(Attached, CountsOnlyTheWorkBetweenOnePairOfEventsThatGivesEachIterationsTime) {
  for (const char* name : {"^Events/0", "^StartInPause/0/0", "^StartInPause/2/0"})
    Expect(name, Takes(20));
  Expect("^Truncated", Takes(10.3));
  EXPECT_THAT(Run("^Events/0"), ExitsWith(0, "Only the work between"));
}

TEST_F(Attached, CountsAllOfALoopThatUsesEventsInAnyOtherWay) {
  Expect("^Events/1", Takes(50).Memsets(1).Waits(1));
  Expect("^Skipping/0", Takes(50).Memsets(1).Waits(0.99));
  Expect("^Skipping/1", Takes(50).Memsets(1).Waits(0.1));
  Expect("^Skipping/2", Takes(50).Memsets(1).Waits(0.01));
  Expect("^Skipping/3", Takes(50).Memsets(1).Waits(0.2));
  Expect("^Quarter", Takes(60).Memsets(1).Waits(1));
  Expect("^TwoPairs", Takes(350).Kernels(4).Waits(2));
  Expect("^StartInPause/0/1234", Takes(20).Waits(1));
  EXPECT_THAT(Run("^TwoPairs"), ExitsWith(0, "All of the loop is counted"));
}

TEST_F(Attached, PlacesAConditionalGraphByItsLaunchThoughItsRecordsHaveNoId) {
  Expect("^Conditional/1", Takes(20));
  Expect("^Conditional/2", Takes(320).Kernels(2));
  EXPECT_THAT(Run("^BadSides"), ExitsWith(2, "both between its events and outside them"));
}

TEST_F(Attached, TakesAMaximumTimeAsACap) {
  EXPECT_THAT(Run("^Synced", {"--gpu_max_time=10s"}), ExitsWith(0, " 2 runs"));
}

TEST_F(Attached, HoldsNoRateHigherThanTheGpuAllows) {
  const Words limits = {"--gpu_limit=bytes_per_second > 51GB/s", "--gpu_limit=period < 0.00001"};
  EXPECT_THAT(Run("^Rated/2", limits),
              ExitsWith(1, "bytes_per_second 50 GB/s", "period 0.00002", "taken over gpu_time"));
  EXPECT_THAT(Run("^Rated/40", limits), ExitsWith(1, "bytes_per_second 25 GB/s"));
  // Its time is that of a quarter of the work, and so are its items.
  EXPECT_THAT(Run("^Quarter", {"--gpu_limit=items_per_second > 190000"}),
              ExitsWith(0, "Check that they count only"));
  const Parsed row = RowOf("^Rated/2");
  EXPECT_NEAR(row.at("bytes_per_second"), 500e9, 1e6);
  EXPECT_NEAR(row.at("bandwidth_pct"), 5, 0.01);
}

TEST_F(Attached, KeepsTheSuitesOwnNameTimeAndCounters) {
  const Parsed row = RowOf("^Events/1.*/manual_time$");
  EXPECT_EQ(row.at("name"), "Events/1/iterations:500/manual_time");
  EXPECT_EQ(row.at("iterations"), 500);
  EXPECT_NEAR(row.at("real_time"), 1e6, 1);
  EXPECT_THAT(Run("^Synced"),
              ExitsWith(0, "500 own=7\n  gpu_time 20 us", "cache as the suite leaves it"));
  EXPECT_FALSE(RowOf("^OnCpu").contains("gpu_time"));
  EXPECT_EQ(RowOf("^Repeated", 4).at("kernel_count"), 1);  // Their median.
  EXPECT_THAT(Run("^OnCpu|^Synced", {"--benchmark_format=csv"}).out,
              Says("\"gpu_time\"", "\"own\""));
}

TEST_F(Attached, IsFreeOfTheTracersBias) {
  const Parsed row = RowOf("^Slowed");
  EXPECT_NEAR(row.at("gpu_time"), 100e-6, 0.2e-6);
  EXPECT_NEAR(row.at("trace_bias_pct"), 30, 1);
}

TEST_F(Attached, ReportsCountsThatDoNotDivideAsFractions) {
  Expect("^Uneven", Takes(5).Kernels(0.25));
  EXPECT_THAT(Run("^Uneven", {"--gpu_limit=kernel_count == 0"}), ExitsWith(1));
  EXPECT_THAT(Run("^Alternating", {"--gpu_limit=kernel_count[push] == 0.5"}), ExitsWith(0));
}

TEST_F(Attached, CountsWorkThatItsOwnEventsMiss) { Expect("^WrongStream", Takes(500)); }

TEST_F(Attached, DoesNotTimeAKernelByItsLaunchesOutsideTheEvents) {
  EXPECT_THAT(Run("^Primed", {"--gpu_limit=gpu_time < 150us"}), ExitsWith(2, "gpu_time 20"));
}

TEST_F(Attached, IsGatedByFlagsWhateverItsMainReturns) {
  for (const char* program : {FAKE_SUITE, OWN_SUITE_MAIN}) {
    EXPECT_THAT(
        Run("^Synced|^OnCpu", {"--gpu_limit=sync_count == 0"}, {}, program),
        ExitsWith(1, "FAIL    Synced/iterations:500: sync_count 1", "1 x cudaDeviceSynchronize"));
    EXPECT_THAT(Run("^Synced", {"--gpu_limit=gpu_time < 21us", "--gpu_samples=5"}, {}, program),
                ExitsWith(0, "5 runs", "1 limit checked on Fake H100"));
    EXPECT_THAT(Run("^None", {}, {}, program), ExitsWith(2, "matches no benchmark"));
  }
  EXPECT_THAT(Run("^Synced", {"--gpu_limit=instructions < 1G"}),
              ExitsWith(2, "Move this benchmark to Measure"));
  EXPECT_THAT(
      Run("^Synced", {"--gpu_limit=kernel_count == 1"}, {"FAKE_TWO_RUNS=1"}, OWN_SUITE_MAIN),
      ExitsWith(1, "\"kernel_count\": 2", "A footer", "1 pass, 1 fail"));
}

TEST_F(Attached, PassesNoLimitByWhatIsEasilyMissed) {
  for (const char* name : {"^Rare", "^Hidden"})
    EXPECT_THAT(Run(name, {"--gpu_limit=sync_count == 0"}), ExitsWith(1, "sync_count 0.01"))
        << name;
  EXPECT_THAT(Run("^Allocating", {"--gpu_limit=alloc_count == 0"}), ExitsWith(1, "alloc_count 1"));
  EXPECT_THAT(Run("^Allocating|^Synced", {"--gpu_limit=gpu_time < 1s"}),
              ExitsWith(0, "1 limit checked"));
  EXPECT_THAT(
      Run("^Synced", {"--gpu_limit=sync_count == 0"}, {"FAKE_SUDDEN_EXIT=1"}, OWN_SUITE_MAIN),
      ExitsWith(1, "FAIL"));
}

TEST_F(Attached, WorksBesideMeasure) {
  EXPECT_THAT(Run("^Moved|^Synced", {"--gpu_limit=kernel_count == 1"}, {"FAKE_MOVED=1"}),
              ExitsWith(0, "samples, cold", "as the suite leaves it", "2 limits checked"));
}

TEST_F(Attached, RefusesByNameWhatItCannotMeasure) {
  EXPECT_THAT(Run("^BadThreads"), ExitsWith(2, "With Threads()", "3 invalid"));
  EXPECT_THAT(Run("^BadFault|^Last"),
              ExitsWith(2, "ILLEGAL_ADDRESS", "Last/iterations:50: Not run"));
  EXPECT_THAT(Run("^BadExit"), ExitsWith(2, "did not run to the end"));
  EXPECT_THAT(Run("^Synced", {}, {"FAKE_NO_RUN=1"}, OWN_SUITE_MAIN),
              ExitsWith(2, "Attaching did not take"));
  EXPECT_THAT(RunProgram({FAKE_COMMAND, "run", "--", FAKE_SUITE,
                          "--benchmark_filter=^BadFault|^BadExit|^Last"}),
              ExitsWith(2, "1 pass, 2 invalid"));
}

TEST_F(Attached, MeasuresEachOfTwoBenchmarksOfOneName) {
  EXPECT_NEAR(RowOf("^Twin", 0).at("gpu_time").get<double>(), 20e-6, 1e-7);
  EXPECT_NEAR(RowOf("^Twin", 1).at("gpu_time").get<double>(), 25e-6, 1e-7);
}

TEST_F(Attached, RefusesASuiteThatControlsItsTimerFromASharedLibrary) {
  EXPECT_THAT(Run("^Flushed", {}, {}, SHARED_TIMER_SUITE),
              ExitsWith(2, "libshared_timer.so calls PauseTiming", "calls ResumeTiming",
                        "calls SetIterationTime", "STATIC or OBJECT"));
}

TEST_F(Attached, RefusesTimerCallsThatTheLinkerDidNotRedirect) {
  for (const char* name : {"^BadUnseenTime", "^BadUnseenPause"})
    EXPECT_THAT(Run(name), ExitsWith(2, "was called unseen", "without LTO", "3 invalid")) << name;
}

TEST_F(Attached, KeepsItsFlagsAndIgnoresTheHelperWhenTheLibraryRestartsIt) {
  const Exited exited =
      Run("^Synced", {"--gpu_limit=sync_count == 0"}, {"FAKE_RESTART=1"}, OWN_SUITE_MAIN);
  EXPECT_THAT(exited, ExitsWith(1, "FAIL    Synced"));
  EXPECT_THAT(exited.all(), Not(HasSubstr("Attaching did not take")));
}

TEST_F(Attached, RefusesATimeThatAnotherThreadReports) {
  EXPECT_THAT(Run("^BadTimeFromThread"), ExitsWith(2, "called by another thread", "2 invalid"));
}

TEST_F(Attached, RefusesAPauseThatAnotherThreadBeginsOrEnds) {
  EXPECT_THAT(Run("^BadPauseFromThread"), ExitsWith(2, "called by another thread", "3 invalid"));
  EXPECT_THAT(Run("^ThreadsOnCpu"), ExitsWith(0));
}

TEST_F(Attached, RefusesATimeThatIsReportedForPausedWork) {
  EXPECT_THAT(Run("^BadTimeOfPause"), ExitsWith(2, "work is under PauseTiming", "2 invalid"));
}

TEST_F(Attached, StandsAsideWithoutAGpuUnlessSomethingIsAsked) {
  const Words none = {"FAKE_NO_GPU=1"};
  for (const char* filter : {"^Events/0", "^Events/0/iterations:500$"}) {
    const Exited plain = Run(filter, {}, none);
    EXPECT_THAT(plain, ExitsWith(0, "Events/0/iterations:500/manual_time"));
    EXPECT_THAT(plain.out, Not(HasSubstr("kernelgate")));
  }
  EXPECT_EQ(Run("^Events/0", {"--benchmark_list_tests"}, none).out,
            "Events/0/iterations:500/manual_time\n");
  EXPECT_THAT(Run("^Synced", {"--gpu_limit=kernel_count == 1"}, none), ExitsWith(77, "no GPU"));
  EXPECT_THAT(Run("^Synced", {"--gpu_required"}, none), ExitsWith(2, "no GPU"));
}

TEST_F(Attached, ListsForCTestApartFromItsOwnOutput) {
  EXPECT_THAT(Run("^Events/0", {"--benchmark_list_tests"}, {"KERNELGATE_LIST_FILE=" + file},
                  OWN_SUITE_MAIN),
              ExitsWith(0));
  EXPECT_EQ(ReadFile(file), "Events/0/iterations:500\n");
}

TEST_F(Attached, IsHeldToABaselineByItsGpuTime) {
  const auto run = [&](const char* flag, const Words& variables) {
    return RunProgram({FAKE_COMMAND, "run", flag, "--baseline", folder / "base", "--", FAKE_SUITE,
                       "--benchmark_filter=^Synced|^Events|^Paused|^Uneven"},
                      variables);
  };
  ASSERT_THAT(run("--update-baseline", {}), ExitsWith(0, "Fake-H100/fake_suite.json"));
  EXPECT_THAT(run("--strict", {}), ExitsWith(0, "5 same"));
  EXPECT_THAT(run("--strict", {"FAKE_EXTRA_COPY=1"}),
              ExitsWith(1, "5 regressed", "gpu_time 21 us, was 20 us"));
}

TEST_F(Attached, IsAdvisedToASuiteThatLacksIt) {
  EXPECT_THAT(RunProgram({FAKE_COMMAND, "run", "--", STOCK_MAIN, "--benchmark_filter=None"}).all(),
              Says("target_link_libraries(stock_main PRIVATE kernelgate::attach)"));
}

TEST_F(Attached, HasThePeakOfItsLoopAndFailsOneThatLeaks) {
  const Parsed row = RowOf("Buffered/tidy");
  EXPECT_EQ(row.at("peak_bytes"), 8192);
  EXPECT_EQ(row.at("leaked_bytes"), 0);
  EXPECT_THAT(Run("Buffered/leaky"), ExitsWith(1, "leaked_bytes 4 KiB"));
}

}  // namespace
}  // namespace kernelgate::internal
