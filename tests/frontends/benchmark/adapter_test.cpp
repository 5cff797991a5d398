#include <map>
#include <nlohmann/json.hpp>
#include <sstream>

#include "base/files.hpp"
#include "tests/support/matchers.hpp"

namespace kernelgate::internal {
namespace {

using nlohmann::json;

Exited Cases(const std::string& filter, std::vector<std::string> flags = {},
             const std::vector<std::string>& variables = {}) {
  flags.insert(flags.begin(), {FAKE_CASES, "--benchmark_filter=" + filter});
  return RunProgram(flags, variables);
}

// The last row of each name.
std::map<std::string, json> RowsOf(const std::string& text) {
  const json file = json::parse(text);
  std::map<std::string, json> rows;
  for (const json& row : file["benchmarks"]) rows[row["name"]] = row;
  return rows;
}

// Enough for rows whose names hold no comma.
std::map<std::string, std::map<std::string, std::string>> CsvRowsOf(const std::string& text) {
  std::vector<std::vector<std::string>> table;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    line.erase(std::remove(line.begin(), line.end(), '"'), line.end());
    std::istringstream cells(line);
    table.emplace_back();
    for (std::string cell; std::getline(cells, cell, ',');) table.back().push_back(cell);
  }
  std::map<std::string, std::map<std::string, std::string>> rows;
  for (const std::vector<std::string>& cells : table) {
    for (std::size_t i = 0; i < cells.size(); ++i) rows[cells[0]][table[0].at(i)] = cells[i];
  }
  return rows;
}

TEST(Benchmarks, ShowARowAndItsBreakdown) {
  const Exited run = Cases("^Add/4$");
  EXPECT_THAT(
      run, ExitsWith(0, "4.00 us", "13.0 us", "late=7 mine\n  500 GB/s (50% of peak), noise 0.0%",
                     "100.0%     4 us       1", "kernelgate: pass"));
  EXPECT_THAT(run.out, Not(testing::ContainsRegex("manual_time|kernel_count=|kernelgate#")));
}

TEST(Benchmarks, FailOnlyWhereALimitIsBroken) {
  const Exited run = Cases("^Add", {"--gpu_limit=gpu_time <= 6us", "--gpu_limit=late == 7"});
  EXPECT_THAT(run, ExitsWith(1, "FAIL    Add/8: gpu_time 8 us, limit <= 6 us (+33%)\n",
                             "1 pass, 1 fail. 6 limits"));
}

TEST(Benchmarks, ShowTheChosenTime) {
  EXPECT_THAT(Cases("Spanned"), ExitsWith(0, "19.0 us", "span_time, noise"));
}

TEST(Benchmarks, WorkWithFixturesTemplatesAndOddNames) {
  EXPECT_THAT(Cases("Fixture|Odd"), ExitsWith(0, "Rows: 4 pass."));
}

TEST(Benchmarks, AreListedByShortNamesWithoutAGpu) {
  const Exited run = Cases("^Add|Threads", {"--benchmark_list_tests"}, {"FAKE_NO_GPU=1"});
  EXPECT_EQ(run.out, "Add/4\nAdd/8\nBadThreads/threads:2\n");
  EXPECT_EQ(run.code, 0);
}

TEST(Benchmarks, NameEachMisuseAndGoOn) {
  const std::vector<std::pair<std::string, const char*>> cases = {
      {"BadNoWork", "The body did no GPU work"},
      {"BadLaunch", "The launch of work failed"},
      {"BadBody", "The body threw an exception: oops"},
      {"BadSetUp", "The benchmark threw an exception: no memory"},
      {"BadFirstRepetition", "wrong sum"},
      {"BadFirstMeasurement", "The body did no GPU work"},
      {"BadNoMeasure", "Call kernelgate::Measure(state, body)"},
      {"BadOwnLoop", "Call kernelgate::Measure(state, body)"},
      {"BadPause", "Move that work to Options::Reset"},
      {"BadTwice", "calls Measure twice"},
      {"BadNoOnGpu", "Add ->Apply(kernelgate::OnGpu)"},
      {"BadHandMadeOnGpu", "Add ->Apply(kernelgate::OnGpu)"},
      {"BadThreads", "start the threads inside the body"},
      {"BadIterations", "Iterations() is set after OnGpu"}};
  for (const auto& [name, message] : cases) {
    for (const std::string repetitions : {"1", "3"}) {
      const Exited run = Cases(
          name + "|Last", {"--benchmark_format=json", "--benchmark_repetitions=" + repetitions});
      ASSERT_THAT(run, ExitsWith(2, "INVALID " + name, message));
      const auto rows = RowsOf(run.out);
      EXPECT_EQ(rows.at("Last")["kernel_count"], 1) << name;
      EXPECT_EQ(rows.count(name + "_mean"), 0) << name;
    }
  }
}

TEST(Benchmarks, RefuseBadUsage) {
  EXPECT_THAT(Cases("Spaned"), ExitsWith(2, "matches no benchmark", "Did you mean 'Spanned'?"));
  EXPECT_THAT(Cases("Add("), ExitsWith(2, "not a regular expression"));
  EXPECT_THAT(Cases("Add", {"--gpu_limit=gpu_time"}), ExitsWith(2, "Bad limit"));
  EXPECT_THAT(Cases("Add", {"--benchmark_fliter=x"}), ExitsWith(2, "no such flag"));
  EXPECT_THAT(Cases("Add", {"--benchmark_format=xml"}), ExitsWith(2, "bad value"));
  EXPECT_THAT(Cases("Add", {"--benchmark_out=/no/folder"}), ExitsWith(2, "Cannot write"));
  EXPECT_THAT(Cases("Add", {"--gpu_out=/dev/full"}), ExitsWith(2, "No space left"));
  EXPECT_THAT(Cases("Add", {"--help"}), ExitsWith(0, "--benchmark_filter", "--gpu_limits=FILE"));
}

TEST(Benchmarks, RefuseAStockMain) {
  EXPECT_THAT(RunProgram({STOCK_MAIN}), ExitsWith(2, "Remove BENCHMARK_MAIN()"));
  EXPECT_THAT(RunProgram({STOCK_MAIN, "--gpu_required"}), ExitsWith(2, "Remove BENCHMARK_MAIN()"));
}

TEST(Benchmarks, SkipWithoutAGpuWhileCpuOnesRun) {
  const std::string filter = "CpuFirst|SetUp";
  EXPECT_THAT(Cases(filter, {}, {"FAKE_NO_GPU=1"}), ExitsWith(77, "no GPU", "1 pass, 1 skipped"));
  EXPECT_THAT(Cases(filter, {"--gpu_limit=real_time < 1us"}, {"FAKE_NO_GPU=1"}), ExitsWith(1));
  EXPECT_THAT(Cases(filter, {}, {"FAKE_NO_GPU=1", "KERNELGATE_REQUIRED=1"}),
              ExitsWith(2, "no GPU"));
  EXPECT_THAT(Cases("CpuFirst", {"--gpu_required"}, {"FAKE_NO_GPU=1"}), ExitsWith(0));
  EXPECT_THAT(Cases("^Add|CpuFirst", {"--gpu_trace=off"}), ExitsWith(77, "ran once"));
}

TEST(Benchmarks, KeepWhatWasMeasuredBeforeAFault) {
  const TempFolder folder;
  const Exited run = Cases("^Add/4|Fault|Last", {"--gpu_out=" + folder / "ours.json",
                                                 "--benchmark_out=" + folder / "theirs.json"});
  EXPECT_THAT(run, ExitsWith(2, "BadFault: A kernel faulted with CUDA_ERROR_ILLEGAL_ADDRESS",
                             "in flight: work", "Last: Not run, because BadFault left CUDA"));
  EXPECT_EQ(RowsOf(ReadFile(folder / "ours.json")).size(), 1);
  EXPECT_EQ(json::parse(ReadFile(folder / "ours.json"))["kernelgate"]["untimed_rows"].size(), 2);
  EXPECT_EQ(RowsOf(ReadFile(folder / "theirs.json"))["Last"]["error_occurred"], true);
}

TEST(Benchmarks, WriteCountersToJsonWithCpuRowsAndRepetitions) {
  auto rows = RowsOf(Cases("CpuFirst|^Add", {"--benchmark_format=json", "--benchmark_repetitions=3",
                                             "--benchmark_enable_random_interleaving"})
                         .out);
  EXPECT_EQ(rows["CpuFirst/iterations:2/manual_time_mean"]["own"], 3);
  for (const char* name : {"Add/8", "Add/8_mean", "Add/8_median"}) {
    EXPECT_NEAR(rows[name]["real_time"], 8000, 1e-6) << name;
    EXPECT_NEAR(rows[name]["cpu_time"], 17000, 1e-6) << name;
    EXPECT_NEAR(rows[name]["gpu_time"], 8e-6, 1e-15) << name;
    EXPECT_NEAR(rows[name]["bandwidth_pct"], 50, 1e-6) << name;
  }
  EXPECT_EQ(rows["Add/8_cv"]["memcpy_count"], 0);
}

TEST(Benchmarks, WriteCountersToCsvWithCpuRowsAndRepetitions) {
  auto rows = CsvRowsOf(
      Cases("CpuFirst|^Add", {"--benchmark_format=csv", "--benchmark_repetitions=2"}).out);
  EXPECT_EQ(rows["CpuFirst/iterations:2/manual_time"]["own"], "3");
  EXPECT_EQ(rows["CpuFirst/iterations:2/manual_time"]["gpu_time"], "");
  EXPECT_EQ(rows["Add/4"]["gpu_time"], "4e-06");
  EXPECT_EQ(rows["Add/4_mean"]["kernel_count"], "1");
  EXPECT_EQ(rows["Add/4_mean"]["cpu_time"], "13000");
}

TEST(Benchmarks, JudgeRepetitionsThatTheOutputHides) {
  const Exited run =
      Cases("Hidden|^Add/4", {"--benchmark_format=json", "--benchmark_repetitions=2",
                              "--benchmark_report_aggregates_only", "--gpu_limit=gpu_time < 3us"});
  EXPECT_THAT(run, ExitsWith(1, "Rows: 2 fail."));
  EXPECT_THAT(run.out,
              AllOf(HasSubstr("Hidden/4/repeats:3_mean"), Not(HasSubstr("\"iteration\""))));
}

TEST(Benchmarks, FitComplexityToGpuTime) {
  auto rows = RowsOf(Cases("Fitted", {"--benchmark_format=json"}).out);
  EXPECT_EQ(rows["Fitted_BigO"]["big_o"], "N");
  EXPECT_NEAR(rows["Fitted_BigO"]["real_coefficient"], 1000, 1e-6);
}

TEST(Benchmarks, TakeTheLibrarysWarmUpAsTheirOwn) {
  EXPECT_THAT(Cases("CpuFirst|^Add", {"--benchmark_min_warmup_time=0.5"}), ExitsWith(0, "3 pass"));
}

TEST(Benchmarks, ShowProgressOnlyOnATerminal) {
  Child on_terminal({"script", "-qec", "\"$CASES\" --benchmark_filter=Slow", "/dev/null"},
                    {std::string("CASES=") + FAKE_CASES});
  EXPECT_THAT(Cases("Slow").all(), Not(HasSubstr("Measuring")));
  EXPECT_THAT(on_terminal.Wait(), ExitsWith(0, "Measuring Slow: "));
}

TEST(ListedBenchmarks, DoNotPassWhenOneCallsExit) {
  EXPECT_THAT(RunProgram({FAKE_CASES, "--benchmark_filter=BadExit|Last"}),
              ExitsWith(2, "did not run", "BadExit"));
}

TEST(CommaLocale, ChangesNeitherLimitsNorFiles) {
  const TempFolder folder;
  const std::string source = folder.Write(
      "comma",
      "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \".\"\ngrouping 3\nEND LC_NUMERIC\n");
  const std::string ascii = folder.Write(
      "ascii", "<code_set_name> ASCII\nCHARMAP\n<U0000>..<U007F> \\x00\nEND CHARMAP\n");
  RunProgram({"localedef", "-c", "-f", ascii, "-i", source, folder / "xx"});
  // glibc leaks its copy of LOCPATH.
  const std::vector<std::string> comma = {"LOCPATH=" + folder / "", "FAKE_LOCALE=xx",
                                          "LSAN_OPTIONS=detect_leaks=0"};
  const std::string limits =
      folder.Write("l.yaml", "rules: [{match: '*', tolerance: 2.5%, limits: [real_time < 7.5us]}]");
  EXPECT_THAT(
      RunProgram({FAKE_CASES, "--benchmark_filter=^Add", "--gpu_limits=" + limits,
                  "--gpu_out=" + folder / "ours.json", "--benchmark_out=" + folder / "theirs.json"},
                 comma),
      ExitsWith(1, "real_time 8 us, limit < 7.5 us (+6.7%)"));
  for (const char* file : {"ours.json", "theirs.json"})
    EXPECT_THAT(RunProgram({KERNELGATE_CLI, "check", folder / file, "--limits", limits}),
                ExitsWith(1, "1 pass, 1 fail"));
}

}  // namespace
}  // namespace kernelgate::internal
