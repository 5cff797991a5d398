#include <list>

#include "base/files.hpp"
#include "command/program_kinds.hpp"
#include "formats/json_text.hpp"
#include "tests/support/matchers.hpp"

namespace kernelgate::internal {
namespace {

using Words = std::vector<std::string>;

class Gating : public testing::Test {
 protected:
  static Words Line(Words flags, const std::string& filter) {
    flags.insert(flags.begin(), {FAKE_COMMAND, "run"});
    flags.insert(flags.end(), {"--", FAKE_CASES, "--benchmark_filter=" + filter});
    return flags;
  }

  static Exited Run(const Words& flags, const std::string& filter = "^Add|Tuned",
                    const Words& variables = {}) {
    return RunProgram(Line(flags, filter), variables);
  }

  // The same program with other settings.
  std::string Wrapped(const std::string& name, const std::string& settings,
                      const char* program = FAKE_CASES) const {
    std::string path =
        folder.Write(name, "#!/bin/sh\n" + settings + " exec '" + program + "' \"$@\"\n");
    std::filesystem::permissions(path, std::filesystem::perms::owner_all);
    return path;
  }

  std::size_t RunsOf(const std::string& name) const {
    const Parsed file = ParseJson(ReadFile(result));
    for (const Parsed& change : file["kernelgate"]["changes"]) {
      if (change["name"] == name) return change["new_runs"].size();
    }
    return 0;
  }

  TempFolder folder;
  std::string baseline = folder / "base lines";
  std::string stored = baseline + "/Fake-H100/fake_cases.json";
  std::string result = folder / "r.json";
  Words update = {"--baseline", baseline, "--update-baseline"};
  Words compare = {"--baseline", baseline, "--out", result};
};

TEST_F(Gating, RerunsOnlyTheSuspectsAgainstAnOldProgram) {
  const Words against = {"--against", Wrapped("old", "FAKE_TUNED_US=97"), "--out", result};
  EXPECT_THAT(Run(against),
              ExitsWith(1, "Run 3, of every row", "Run 10, for 1 open row: Tuned",
                        "FAIL    tuned is 3.1% slower, in Tuned",
                        "Tuned: gpu_time 100 us, was 97 us (+3.1%) in 10 runs against 10",
                        "Compared: 1 regressed, 2 same"));
  EXPECT_EQ(RunsOf("Add/4"), 3);
  EXPECT_THAT(RunProgram({KERNELGATE_CLI, "check", result}),
              ExitsWith(1, "FAIL    tuned is 3.1% slower"));
  EXPECT_THAT(Run({"--against", FAKE_CASES}), ExitsWith(0, "Compared: 3 same"));
  EXPECT_THAT(Run({"--against", against[1], "--accept", "Tun*"}), ExitsWith(0, "WAIVED  Tuned"));
  EXPECT_THAT(Run({"--against", against[1], "--tolerance", "5%"}), ExitsWith(0));
  EXPECT_THAT(Run({"--against", folder / "none"}), ExitsWith(2, "No such file"));
  EXPECT_THAT(Run({"--against", "false"}), ExitsWith(2, "old program"));
}

TEST_F(Gating, FailsALargeRegressionAfterFiveRuns) {
  EXPECT_THAT(Run({"--against", Wrapped("old", "FAKE_TUNED_US=50"), "--no-explain"}),
              ExitsWith(1, "in 5 runs against 5"));
  ASSERT_THAT(Run(update, "Tuned"), ExitsWith(0));
  EXPECT_THAT(Run(compare, "Tuned", {"FAKE_TUNED_US=200"}), ExitsWith(1, "5 runs against 5"));
}

TEST_F(Gating, ExplainsAConfirmedRegression) {
  const Words worse = {"FAKE_TUNED_US=150", "FAKE_CONFLICTS=1"};
  const std::string old = Wrapped("old", "unset FAKE_TUNED_US FAKE_CONFLICTS;");
  const auto shows_what_moved =
      AllOf(ExitsWith(1, "it now has bank conflicts: 90%"), Not(ExitsWith(1, "bank_conflicts")));
  EXPECT_THAT(Run({"--against", old, "--out", result}, "Tuned", worse), shows_what_moved);
  EXPECT_THAT(RunProgram({KERNELGATE_CLI, "check", result}), shows_what_moved);
  EXPECT_THAT(Run({"--against", old, "--no-explain"}, "Tuned", worse).all(),
              Not(HasSubstr("bank")));

  ASSERT_THAT(Run(update, "Tuned"), ExitsWith(0));
  EXPECT_THAT(Run(compare, "Tuned", worse), ExitsWith(1, "it has bank conflicts", "--explain"));
  update.emplace_back("--explain");
  ASSERT_THAT(Run(update, "Tuned"), ExitsWith(0));
  EXPECT_THAT(Run(compare, "Tuned", worse), shows_what_moved);
  EXPECT_THAT(Run(compare, "Tuned"), ExitsWith(0, "1 same"));
}

TEST_F(Gating, ShowsTheLineThatGotSlowerAgainstAnOldProgramOrABaseline) {
  const std::string source = "FAKE_SOURCE=" + folder.Write("tuned.cu", "load();\n  add();\n");
  const Words worse = {"FAKE_TUNED_US=150", "FAKE_CONFLICTS=1", source};
  const auto names_it = AllOf(ExitsWith(1, "tuned.cu:2  67% of its time, was 50%:  add();"),
                              Not(ExitsWith(1, "load();")));
  EXPECT_THAT(
      Run({"--against", Wrapped("old", "unset FAKE_TUNED_US FAKE_CONFLICTS;")}, "Tuned", worse),
      names_it);
  update.emplace_back("--explain");
  ASSERT_THAT(Run(update, "Tuned", {source}), ExitsWith(0));
  EXPECT_THAT(Run(compare, "Tuned", worse), names_it);
}

TEST_F(Gating, LeavesExplainingToTheCodeUnlessAFlagSpeaksOfIt) {
  EXPECT_THAT(Run({}, "Explained"), ExitsWith(0, "bound by arithmetic"));
  EXPECT_THAT(Run({"--no-explain"}, "Explained").all(), Not(HasSubstr("bound by")));
  EXPECT_THAT(Run({"--explain"}, "Tuned"), ExitsWith(0, "bound by arithmetic"));
}

TEST_F(Gating, TakesAWrongOutputNeitherAsBetterNorAsABaseline) {
  ASSERT_THAT(Run(update, "^Variant"), ExitsWith(0));
  const std::string text = ReadFile(stored);
  const Exited compared = Run(compare, "^Variant", {"FAKE_WRONG=1"});
  EXPECT_THAT(compared, ExitsWith(1, "FAIL    Variant/quick/1: The output is wrong"));
  EXPECT_THAT(compared.all(), Not(HasSubstr("BETTER")));
  EXPECT_NE(Run(update, "^Variant", {"FAKE_WRONG=1"}).code, 0);
  EXPECT_EQ(ReadFile(stored), text);
}

TEST_F(Gating, ClearsARowThatWasSlowOnce) {
  const std::string mark = folder / "ran";
  const std::string once_slow =
      Wrapped("new", "[ -e '" + mark + "' ] || export FAKE_TUNED_US=150; : >'" + mark + "';");
  EXPECT_THAT(RunProgram({FAKE_COMMAND, "run", "--against", FAKE_CASES, "--", once_slow,
                          "--benchmark_filter=^Add|Tuned"}),
              ExitsWith(0, "3 same"));
}

TEST_F(Gating, ShowsTheOutputOfOnlyTheFirstRunAndOfOneThatFails) {
  const auto outputs = [&](const std::string& old_steps) {
    const std::string text =
        RunProgram({FAKE_COMMAND, "run", "--against", Wrapped("old", "echo chatter;" + old_steps),
                    "--", Wrapped("new", "echo chatter >&2;"), "--benchmark_filter=Tuned"})
            .all();
    return text.find("chatter") == text.rfind("chatter") ? "one" : "more";
  };
  EXPECT_STREQ(outputs(""), "one");
  EXPECT_STREQ(outputs("exit 3;"), "more");
}

TEST_F(Gating, StartsProcessesTogetherButLetsThemMeasureInTurns) {
  const std::string log = folder / "log";
  ASSERT_THAT(Run({"--runs=2"}, "Tuned", {"FAKE_STEPS=" + log}), ExitsWith(0));
  EXPECT_EQ(ReadFile(log), "start start begin end begin end ");
  // A script may do anything before it comes to the program.
  std::filesystem::remove(log);
  ASSERT_THAT(RunProgram({FAKE_COMMAND, "run", "--runs=2", "--", Wrapped("script", ""),
                          "--benchmark_filter=Tuned"},
                         {"FAKE_STEPS=" + log}),
              ExitsWith(0));
  EXPECT_EQ(ReadFile(log), "start begin end start begin end ");
}

TEST_F(Gating, RunsProcessesOneByOneWhereTheyCannotStartTogether) {
  EXPECT_THAT(Run({"--against", FAKE_CASES}, "Tuned", {"FAKE_PORT=" + folder / "port"}),
              ExitsWith(0, "Compared: 1 same"));
}

TEST_F(Gating, ComparesProgramsAndTestsToo) {
  const std::string old = Wrapped("old", "set -- start launch;", FAKE_PROGRAM);
  EXPECT_THAT(RunProgram({FAKE_COMMAND, "run", "--against", old, "--", FAKE_PROGRAM, "start",
                          "launch", "launch"}),
              ExitsWith(1, "kernel_count 2, was 1"));
  EXPECT_THAT(RunProgram({FAKE_COMMAND, "run", "--against", FAKE_TESTS, "--", FAKE_TESTS,
                          "--gtest_filter=Good.*"}),
              ExitsWith(0, "Compared: 7 same"));
}

TEST_F(Gating, StoresASmallSteadyBaselineAndHoldsRunsToIt) {
  EXPECT_THAT(Run(compare), ExitsWith(2, "base lines"));
  ASSERT_THAT(Run(update), ExitsWith(0, "Updated " + stored));
  const std::string text = ReadFile(stored);
  EXPECT_LT(text.size(), 3 * 1200);
  ASSERT_THAT(Run(update, "Tuned"), ExitsWith(0));
  EXPECT_EQ(ReadFile(stored), text);

  EXPECT_THAT(Run(compare), ExitsWith(0, "3 same"));
  EXPECT_THAT(Run(compare, "Last"), ExitsWith(0, "NEW     Last"));
  EXPECT_THAT(Run(compare, "Tuned", {"FAKE_TUNED_US=104"}), ExitsWith(1, "10 runs against 5"));
  EXPECT_THAT(Run(compare, "Tuned", {"FAKE_NO_GPU=1"}), ExitsWith(77));
}

TEST_F(Gating, FailsARowThatIsGoneUntilItIsAccepted) {
  ASSERT_THAT(Run(update), ExitsWith(0));
  const Words gone = {"FAKE_TUNED_US=0"};
  EXPECT_THAT(Run(compare, "^Add", gone), ExitsWith(1, "FAIL    Tuned: It is in the baseline"));
  update.insert(update.end(), {"--accept", "Tuned"});
  ASSERT_THAT(Run(update, "^Add", gone), ExitsWith(0));
  EXPECT_THAT(Run(compare, "^Add", gone), ExitsWith(0));
}

// Scripts that run the fake tests, and may run a benchmark before them.
class GatingScripts : public Gating {
 protected:
  Exited RunScript(Words flags, const std::string& before, const std::string& name = "all.sh") {
    flags.insert(flags.begin(), {FAKE_COMMAND, "run"});
    flags.insert(flags.end(), {"--", Wrapped(name, before, FAKE_TESTS), "--gtest_filter=Good.*"});
    return RunProgram(flags);
  }

  std::string cases = "'" FAKE_CASES "' --benchmark_filter=Last;";
};

TEST_F(GatingScripts, MissALinkedProgramThatTheyNoLongerRun) {
  for (const std::string& path : {baseline, folder / "one.json"}) {
    const Words held = {"--baseline", path};
    const Words store = {"--baseline", path, "--update-baseline", "--runs=3", "--accept=*"};
    ASSERT_THAT(RunScript(store, cases), ExitsWith(0));
    EXPECT_THAT(RunScript(held, cases), ExitsWith(0, "8 same"));
    const auto misses_it =
        ExitsWith(1, "FAIL    Last: It is in the baseline", "rows of fake_cases from");
    EXPECT_THAT(RunScript(held, ""), misses_it);
    EXPECT_THAT(RunScript({"--baseline", path, "--ignore-unlisted"}, ""), misses_it);

    ASSERT_THAT(Run(store, "Last"), ExitsWith(0));
    ASSERT_THAT(RunScript(store, cases, "other.sh"), ExitsWith(0));
    ASSERT_THAT(RunScript(store, ""), ExitsWith(0));
    EXPECT_THAT(RunScript(held, ""), misses_it);
  }
  std::filesystem::remove(stored);
  EXPECT_THAT(RunScript(compare, ""), ExitsWith(0, "7 same"));
}

TEST_F(GatingScripts, AreToldApartByTheirPathOrName) {
  std::filesystem::create_directory(folder / "sub");
  ASSERT_THAT(RunScript(update, cases), ExitsWith(0));
  EXPECT_THAT(RunScript(compare, "", "sub/all.sh"), ExitsWith(0, "7 same"));
  EXPECT_THAT(RunScript({"--baseline", baseline, "--name=few"}, ""), ExitsWith(0, "7 same"));
  std::filesystem::create_symlink("all.sh", folder / "link.sh");
  EXPECT_THAT(RunProgram({FAKE_COMMAND, "run", "--baseline", baseline, "--", folder / "link.sh",
                          "--gtest_filter=Good.*"}),
              ExitsWith(0, "7 same"));
  EXPECT_THAT(
      RunProgram({"env", "-C", folder / "sub", FAKE_COMMAND, "run", "--baseline=../base lines",
                  "--", "sh", "../all.sh", "--gtest_filter=Good.Traces"}),
      ExitsWith(1, "1 missing"));
}

TEST_F(Gating, NeitherStoresNorTrustsARowThatMostRunsLacked) {
  const std::string mark = "'" + folder / "ran'";
  const std::string once =
      Wrapped("once", "[ -e " + mark + " ] && export FAKE_TUNED_US=0; : >" + mark + ";");
  EXPECT_THAT(RunProgram({FAKE_COMMAND, "run", "--baseline", folder / "b.json", "--update-baseline",
                          "--", once, "--benchmark_filter=^Add|Tuned"}),
              ExitsWith(2, "Tuned: Not stored in the baseline, as only 1 run had it"));
  EXPECT_THAT(ReadFile(folder / "b.json"), AllOf(HasSubstr("Add/4"), Not(HasSubstr("Tuned"))));
  std::filesystem::remove(folder / "ran");
  EXPECT_THAT(RunProgram({FAKE_COMMAND, "run", "--runs=5", "--strict", "--", once,
                          "--benchmark_filter=^Add|Tuned"}),
              ExitsWith(1, "Tuned is in only 1 of 5 runs"));
}

TEST_F(Gating, KeepsTheRowsOfASuiteWhoseSetUpFailed) {
  const Words line = {FAKE_COMMAND,
                      "run",
                      "--baseline",
                      result,
                      "--update-baseline",
                      "--accept=*",
                      "--",
                      FAKE_TESTS,
                      "--gtest_filter=Prepared.*:Good.Traces"};
  ASSERT_THAT(RunProgram(line), ExitsWith(0));
  EXPECT_THAT(RunProgram(line, {"FAKE_FAILED_SET_UP=1"}),
              ExitsWith(1, "Its SetUpTestSuite failed"));
  EXPECT_THAT(ReadFile(result), HasSubstr("Prepared.Launches"));
}

TEST_F(Gating, StoresNeitherInvalidNorNoisyRows) {
  EXPECT_THAT(Run(update, "^Add/4|NoWork|Tuned", {"FAKE_TUNED_TALLY=" + folder / "tally"}),
              ExitsWith(2, "no GPU work", "Tuned: Too noisy for a baseline"));
  EXPECT_THAT(ReadFile(stored),
              AllOf(HasSubstr("Add/4"), Not(testing::ContainsRegex("Tuned|NoWork"))));
  folder.Write("broken.json", "{");
  EXPECT_THAT(Run({"--baseline", folder / "broken.json", "--update-baseline"}),
              ExitsWith(2, "cut off"));
  EXPECT_EQ(ReadFile(folder / "broken.json"), "{");
}

TEST_F(Gating, LosesNoRowWhenManyUpdateAtOnce) {
  std::list<Child> updates;
  for (const char* filter : {"^Add/4", "^Add/8", "Tuned", "Last", "Spanned", "Fixture"}) {
    updates.emplace_back(Line(update, filter));
  }
  for (Child& child : updates) EXPECT_THAT(child.Wait(), ExitsWith(0));
  EXPECT_EQ(ParseJson(ReadFile(stored))["benchmarks"].size(), 6);
}

TEST_F(Gating, ChecksAndComparesAFolderOfShards) {
  const auto shards = [&](const std::string& name, const std::string& tuned) {
    for (const std::string filter : {"^Add", "Tuned"}) {
      RunProgram({FAKE_CASES, "--benchmark_filter=" + filter},
                 {"KERNELGATE_OUT=" + folder / (name + "/"), "FAKE_TUNED_US=" + tuned});
    }
    return folder / name;
  };
  const std::string old = shards("old", "100");
  const std::string fresh = shards("new", "110");
  EXPECT_THAT(RunProgram({KERNELGATE_CLI, "compare", old, fresh}),
              ExitsWith(1, "Tuned: gpu_time 110 us", "noise was not measured"));
  EXPECT_THAT(RunProgram({KERNELGATE_CLI, "compare", fresh, old}),
              ExitsWith(0, "BETTER  Tuned", "3 comparisons rest on one run a side"));
  EXPECT_THAT(RunProgram({KERNELGATE_CLI, "check", fresh, "--limit", "gpu_time < 105 \u00b5s"}),
              ExitsWith(1, "2 pass, 1 fail"));
  const std::string limits =
      folder.Write("l.yaml", "rules: [{match: Tunde, limits: [gpu_time < 1us]}]");
  EXPECT_THAT(RunProgram({KERNELGATE_CLI, "check", old, "--limits", limits}),
              ExitsWith(2, "INVALID The rule for 'Tunde'", "'Tuned'?"));
  EXPECT_THAT(RunProgram({KERNELGATE_CLI, "check", old, "--limits", limits, "--ignore-missing"}),
              ExitsWith(0, "WARNING The rule for 'Tunde'"));
  EXPECT_THAT(Run({"--limits", limits}), ExitsWith(0, "WARNING The rule for 'Tunde'"));
  EXPECT_THAT(Run({"--limits", limits, "--strict"}), ExitsWith(1));
  EXPECT_THAT(RunProgram({KERNELGATE_CLI, "check", old, "--out", old}),
              ExitsWith(2, "Give --out another"));
}

TEST_F(Gating, WritesAForeignFileInOurFormatAndKeepsItsTimerApart) {
  const std::string foreign = folder.Write(
      "f.json",
      R"({"benchmarks": [{"name": "Tuned/manual_time", "real_time": 106, "time_unit": "us"}]})");
  EXPECT_THAT(
      RunProgram({KERNELGATE_CLI, "check", foreign, "--limit", "real_time < 1ms", "--out", result}),
      ExitsWith(0));
  EXPECT_THAT(RunProgram({KERNELGATE_CLI, "compare", foreign, result}), ExitsWith(0, "1 same"));
  EXPECT_THAT(RunProgram({KERNELGATE_CLI, "check", foreign, "--limit", "gpu_time < 1ms"}),
              ExitsWith(2, "real_time in its place"));
  EXPECT_THAT(Run({"--baseline", result}, "Tuned"),
              ExitsWith(2, "timed by CUPTI, but its baseline by"));
}

// Tuned runs 100,000 of them, and FAKE_INSTRUCTIONS more.
TEST_F(Gating, HoldsInstructionsToHalfAPercent) {
  const std::string all = "KERNELGATE_COUNTERS=all";
  ASSERT_THAT(Run(update, "Tuned", {all}), ExitsWith(0));
  EXPECT_THAT(Run(compare, "Tuned", {all, "FAKE_INSTRUCTIONS=400", "FAKE_DRAM_BYTES=9"}),
              ExitsWith(0, "1 same"));
  EXPECT_THAT(
      Run(compare, "Tuned", {all, "FAKE_INSTRUCTIONS=1000", "FAKE_DRAM_BYTES=8192"}),
      ExitsWith(1, "Tuned: instructions 101000, was 100000 (+1%)", "dram_bytes 8 KiB, was 4 KiB"));
  EXPECT_EQ(RunsOf("Tuned"), 3);
  EXPECT_THAT(Run(compare, "Tuned", {all, "FAKE_INSTRUCTIONS=-1000"}),
              ExitsWith(0, "NOTE    Tuned: instructions", "1 same"));
  EXPECT_THAT(Run(compare, "Tuned", {all, "FAKE_NO_COUNTERS=1"}),
              ExitsWith(0, "UNSURE  Tuned: instructions is in the baseline", "Denied."));
  const std::string ignore =
      folder.Write("l.yaml", "rules: [{match: Tuned, ignore: [instructions]}]");
  EXPECT_THAT(Run(compare, "Tuned", {all, "FAKE_INSTRUCTIONS=1000", "KERNELGATE_LIMITS=" + ignore}),
              ExitsWith(0, "1 same"));
  folder.Write("l.yaml", "rules: [{match: Tuned, ignore: [gpu_tme]}]");
  EXPECT_THAT(Run({"--limits", ignore}), ExitsWith(2, "l.yaml:1", "Did you mean 'gpu_time'?"));
  folder.Write("l.yaml", "rules: [{match: Tuned, ignore: [sync_count], compare: [sync_count]}]");
  EXPECT_THAT(Run({"--limits", ignore}), ExitsWith(2, "both compares and ignores sync_count"));
  folder.Write("l.yaml", "rules: [{match: Tuned, ignore: [kernel_registers]}]");
  EXPECT_THAT(Run({"--limits", ignore}), ExitsWith(0, "Ignoring kernel_registers has no effect"));
}

TEST_F(Gating, RerunsAProgramWhoseCountsDifferBetweenRuns) {
  const std::string tally = "'" + folder / "runs'";
  const std::string tuning = Wrapped("tuning",
                                     "echo >>" + tally + "; set -- start launch; [ $(($(wc -l <" +
                                         tally + ") % 3)) = 1 ] && set -- start launch launch;",
                                     FAKE_PROGRAM);
  EXPECT_THAT(RunProgram({FAKE_COMMAND, "run", "--against", tuning, "--", tuning}),
              ExitsWith(0, "UNSURE", "kernel_count 1."));
}

TEST_F(Gating, GivesARowOneVerdict) {
  const Exited run =
      Run({"--against", Wrapped("old", "FAKE_TUNED_US=200"), "--limit", "gpu_time < 50us"});
  EXPECT_THAT(run, ExitsWith(1, "FAIL    Tuned: gpu_time 100 us, limit"));
  EXPECT_THAT(run.out, Not(HasSubstr("BETTER")));
}

TEST_F(Gating, NeitherStoresNorFailsInstructionsThatVary) {
  const std::string tally = "'" + folder / "runs'";
  const std::string racing =
      Wrapped("racing", "echo >>" + tally +
                            "; KERNELGATE_COUNTERS=instructions FAKE_INSTRUCTIONS=$(($(wc -l <" +
                            tally + ") % 2 * 2000 + 1000))");
  const auto run = [&](Words flags) {
    flags.insert(flags.begin(), {FAKE_COMMAND, "run"});
    flags.insert(flags.end(), {"--", racing, "--benchmark_filter=Tuned"});
    return RunProgram(flags);
  };
  EXPECT_THAT(run(update),
              ExitsWith(2, "instructions runs from 101000 to 103000", "ignore: [instructions]"));
  ASSERT_THAT(Run(update, "Tuned", {"KERNELGATE_COUNTERS=instructions"}), ExitsWith(0));
  EXPECT_THAT(run(compare), ExitsWith(0, "UNSURE", "If a kernel spins or races"));
}

TEST_F(Gating, ComparesOtherCountersWhenARuleAsksEvenInTheOldProgram) {
  const std::string limits =
      folder.Write("l.yaml", "rules: [{match: Tuned, compare: [dram_bytes]}]");
  const Words against = {"--against", Wrapped("old", "FAKE_DRAM_BYTES=4096"), "--limits", limits};
  EXPECT_THAT(Run(against, "Tuned", {"FAKE_DRAM_BYTES=4100"}), ExitsWith(0, "1 same"));
  EXPECT_THAT(Run(against, "Tuned", {"FAKE_DRAM_BYTES=2048"}), ExitsWith(0, "1 same"));
  EXPECT_THAT(Run(against, "Tuned", {"FAKE_DRAM_BYTES=8192"}),
              ExitsWith(1, "dram_bytes 8 KiB, was 4 KiB"));
  EXPECT_THAT(Run(against, "Tuned", {"FAKE_NO_COUNTERS=1"}),
              ExitsWith(2, "A rule compares dram_bytes"));
  folder.Write("l.yaml", "rules: [{match: Tuned, compare: [dram__bytes.sum]}]");
  EXPECT_THAT(Run(against, "Tuned", {"FAKE_DRAM_BYTES=2048"}),
              ExitsWith(1, "dram__bytes.sum 2 KiB"));
}

TEST_F(Gating, FailsAWholeProgramWhoseWallTimeGrewWhereARuleComparesIt) {
  const std::string limits =
      folder.Write("l.yaml", "rules: [{match: '*', tolerance: 100ms, compare: [host_time]}]");
  const auto run = [&](Words flags, const std::string& wait) {
    flags.insert(flags.begin(), {FAKE_COMMAND, "run", "--limits", limits});
    flags.insert(flags.end(),
                 {"--", "sh", "-c", "sleep " + wait + "; exec \"$0\" start launch", FAKE_PROGRAM});
    return RunProgram(flags);
  };
  ASSERT_THAT(run(update, "0"), ExitsWith(0));
  EXPECT_THAT(run(compare, "0.7"), ExitsWith(1, "FAIL    sh: host_time"));
}

TEST_F(Gating, TalliesEachRowOnceHoweverOftenItRan) {
  EXPECT_THAT(Run(update), ExitsWith(0, "Rows: 3 pass."));
  compare.insert(compare.end(), {"--limit", "gpu_time > 5us"});
  EXPECT_THAT(Run(compare, "^Add|Tuned", {"FAKE_TUNED_US=150"}),
              ExitsWith(1, "Rows: 1 pass, 2 fail."));
}

TEST_F(Gating, LeavesOutTheNamesInAFileAndDoesNotMissThem) {
  ASSERT_THAT(Run(update), ExitsWith(0));
  compare.insert(compare.end(),
                 {"--leave-out", folder.Write("names", "\xEF\xBB\xBFTuned\r\nAdd/8\r\n")});
  EXPECT_THAT(Run(compare, "^Add|Tuned", {"FAKE_TUNED_US=150"}), ExitsWith(0, "Compared: 1 same."));
}

TEST_F(Gating, PassesWhereTheFilterChoosesOnlyWhatIsNew) {
  EXPECT_THAT(Run({"--against", Wrapped("old", "FAKE_TUNED_US=0"), "--strict"}, "Tuned"),
              ExitsWith(0, "NEW     Tuned"));
}

TEST_F(Gating, ARuleReachesANamesakeByItsLabel) {
  const std::string file = folder.Write(
      "two.json", R"({"context": {}, "benchmarks": [)"
                  R"({"name": "a", "real_time": 5, "cpu_time": 5, "time_unit": "ns"},)"
                  R"({"name": "a", "real_time": 50, "cpu_time": 50, "time_unit": "ns"}]})");
  const auto check = [&](const std::string& limit) {
    const std::string rules = "rules: [{match: 'a#2', limits: [" + limit + "]}]";
    return RunProgram(
        {FAKE_COMMAND, "check", file, "--strict", "--limits", folder.Write("l.yaml", rules)});
  };
  EXPECT_THAT(check("real_time < 10ns"), ExitsWith(1, "a#2: real_time 50 ns"));
  EXPECT_THAT(check("real_time > 10ns"), ExitsWith(0));
}

TEST_F(Gating, SaysOfEachRuleThatItHadNoEffect) {
  ASSERT_THAT(Run({"--out", result}, "CpuFirst|Tuned"), ExitsWith(0));
  const auto under = [&](const std::string& rule) {
    return RunProgram({FAKE_COMMAND, "compare", result, result, "--strict", "--limits",
                       folder.Write("l.yaml", "rules: [{" + rule + "}]")});
  };
  EXPECT_THAT(under("match: '*/9999', limits: [gpu_time < 1ns]"), ExitsWith(2, "matches nothing"));
  EXPECT_THAT(under("match: 'CpuFirst*', gpu: '*H100*', limits: [real_time < 0.001ns]"),
              ExitsWith(1, "only CPU benchmarks"));
  EXPECT_THAT(under("match: 'CpuFirst*', compare: [gpu_time]"), ExitsWith(2, "the row lacks"));
  EXPECT_THAT(under("match: '*', compare: [gpu_time]"), ExitsWith(0));
}

TEST_F(Gating, IsStrictWithoutTheCommandToo) {
  const Words line = {FAKE_CASES, "--benchmark_filter=Doubtful"};
  EXPECT_THAT(RunProgram(line), ExitsWith(0, "unsure"));
  EXPECT_THAT(RunProgram(line, {"KERNELGATE_STRICT=1"}), ExitsWith(1));
  EXPECT_THAT(RunProgram({FAKE_TESTS, "--gtest_filter=Doubtful.*", "--gpu_strict"}), ExitsWith(1));
  const std::string typo =
      folder.Write("l.yaml", "rules: [{match: Godo.*, limits: [gpu_time < 1ns]}]");
  EXPECT_THAT(RunProgram({FAKE_TESTS, "--gtest_filter=Good.Traces", "--gpu_strict",
                          "--gpu_limits=" + typo}),
              ExitsWith(1, "matches nothing"));
}

TEST(HashOfCommand, IsTheOneThatStoredBaselinesHold) {
  EXPECT_EQ(HashOfCommand({"app"}, "few", "baselines"), "cde167edccda24f0");
  EXPECT_EQ(HashOfCommand({"app"}, "8 bytes!", "baselines"), "078b8d0c33c9f2a8");
  EXPECT_EQ(HashOfCommand({"app"}, "r\u00e9sum\u00e9 of the night", "baselines"),
            "09f22086345ad110");
  EXPECT_EQ(HashOfCommand({"/project/all.sh", "--fast"}, "", "/project/baselines"),
            "2462277551396b46");
}

TEST_F(Gating, IsInvalidWhereTheOldProgramFailsBeforeItsFirstRow) {
  const std::string old =
      Wrapped("old", "set -- --benchmark_filter=Absent; '" FAKE_CASES "' \"$@\"; kill -KILL $$;");
  EXPECT_THAT(Run({"--against", old}, "Tuned"), ExitsWith(2, "The old program: ", "signal 9"));
}

class Waivers : public Gating {
 protected:
  Exited Recheck(Words flags, const Words& variables = {}) const {
    flags.insert(flags.begin(), {KERNELGATE_CLI, "check", result});
    return RunProgram(flags, variables);
  }
};

TEST_F(Waivers, ApplyToARecordedRegression) {
  ASSERT_THAT(Run({"--against", Wrapped("old", "FAKE_TUNED_US=80"), "--out", result}),
              ExitsWith(1));
  EXPECT_THAT(Recheck({"--accept", "Tun*"}), ExitsWith(0, "WAIVED  Tuned"));
  EXPECT_THAT(Recheck({}, {"KERNELGATE_ACCEPT=Tuned"}), ExitsWith(0, "WAIVED  Tuned"));
  EXPECT_THAT(Recheck({"--accept", "Tun"}), ExitsWith(1, "'Tun' matches no"));
  EXPECT_THAT(Recheck({"--accept", "*", "--limit", "gpu_time < 90us"}), ExitsWith(1));
  EXPECT_THAT(Recheck({"--tolerance", "26%"}), ExitsWith(0, "WAIVED  Tuned"));
  EXPECT_THAT(Recheck({"--tolerance", "21us"}), ExitsWith(0, "WAIVED  Tuned"));
  EXPECT_THAT(Recheck({"--tolerance", "24%"}), ExitsWith(1, "FAIL    tuned is"));
  EXPECT_THAT(Recheck({}, {"KERNELGATE_TOLERANCE=26%"}), ExitsWith(1, "FAIL    tuned is"));
  const std::string wide = folder.Write("w.yaml", "rules: [{match: Tuned, tolerance: 30%}]");
  EXPECT_THAT(Recheck({"--limits", wide}), ExitsWith(0, "WAIVED  Tuned"));
  const std::string rule = folder.Write("l.yaml", "rules: [{match: Tuned, tolerance: 3%}]");
  EXPECT_THAT(Recheck({"--tolerance", "26%", "--limits", rule}), ExitsWith(1, "FAIL    tuned is"));
}

TEST_F(Waivers, ByToleranceSpareNoFurtherWork) {
  const std::string old = Wrapped("old", "set -- start launch;", FAKE_PROGRAM);
  ASSERT_THAT(RunProgram({FAKE_COMMAND, "run", "--against", old, "--out", result, "--",
                          FAKE_PROGRAM, "start", "launch", "launch"}),
              ExitsWith(1));
  EXPECT_THAT(Recheck({"--tolerance", "1s"}),
              ExitsWith(1, "kernel_count 2, was 1", "Use --accept"));
}

TEST_F(Waivers, RefuseToNarrowARecordedTolerance) {
  ASSERT_THAT(
      Run({"--against", Wrapped("old", "FAKE_TUNED_US=96"), "--tolerance=10%", "--out", result}),
      ExitsWith(0));
  EXPECT_THAT(Recheck({"--tolerance", "10%"}), ExitsWith(0));
  EXPECT_THAT(Recheck({"--tolerance", "2%"}), ExitsWith(2, "cannot narrow a tolerance"));
}

}  // namespace
}  // namespace kernelgate::internal
