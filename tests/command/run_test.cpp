#include <sys/stat.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "tests/support/matchers.hpp"

namespace kernelgate::internal {
namespace {

using nlohmann::json;
using Words = std::vector<std::string>;

class Command : public testing::Test {
 protected:
  void SetUp() override { std::filesystem::create_directory(folder / "tmp"); }
  void TearDown() override { EXPECT_TRUE(std::filesystem::is_empty(folder / "tmp")); }

  Words Line(const Words& program, Words flags = {}) const {
    flags.insert(flags.begin(), {FAKE_COMMAND, "run", "--out", folder / "r.json"});
    flags.emplace_back("--");
    flags.insert(flags.end(), program.begin(), program.end());
    return flags;
  }

  Exited Run(const Words& program, const Words& flags = {}, Words variables = {}) const {
    variables.push_back("TMPDIR=" + folder / "tmp");
    return RunProgram(Line(program, flags), variables);
  }

  Exited Steps(Words steps, const Words& flags = {}, const Words& variables = {}) const {
    steps.insert(steps.begin(), FAKE_PROGRAM);
    return Run(steps, flags, variables);
  }

  Exited Script(const std::string& text, const Words& flags = {}) const {
    return Run({"sh", "-c", text, FAKE_PROGRAM}, flags);
  }

  std::string Executable(const std::string& name, const std::string& text) const {
    std::filesystem::permissions(folder.Write(name, text), std::filesystem::perms::owner_all);
    return folder / name;
  }

  json Stored() const { return json::parse(ReadFile(folder / "r.json")); }

  TempFolder folder;
};

TEST_F(Command, PrintsTheBreakdownAndJudgesLimits) {
  const Words steps = {"start", "launch", "pause", "range", "launch", "copy"};
  const Exited run =
      Steps(steps, {"--limit", "kernel_count == 2", "--limit", "range_time[step] <= 6us"});
  EXPECT_THAT(run,
              ExitsWith(0, "fake_program: 11 us", "10 us       2", "[memcpy D2H, pageable] 4 B"));
  EXPECT_EQ(run.out, "");
  EXPECT_EQ(Stored()["benchmarks"][0]["sync_count"], 1);
  const std::string limits =
      folder.Write("l.yaml", "rules: [{match: app, limits: [d2h_count == 0]}]");
  EXPECT_THAT(Steps({"start", "copy"}, {"--limits", limits, "--name", "app"}),
              ExitsWith(1, "FAIL    app: d2h_count 1, limit == 0"));
}

TEST_F(Command, RepeatsTheProgramIntoOneRow) {
  EXPECT_THAT(Steps({"start", "launch"}, {"--runs", "5"}), ExitsWith(0, "5 runs, noise 0%"));
  EXPECT_EQ(Stored()["benchmarks"][0]["kernel_count"], 1);
}

TEST_F(Command, RefusesSourceBeforeAnythingElse) {
  EXPECT_THAT(Run({"none.cu"}, {"--limit", "nonsense", "--nonsense"}, {"FAKE_NO_GPU=1"}),
              ExitsWith(2, "this is source; build it and pass the executable"));
  EXPECT_THAT(RunProgram({KERNELGATE_CLI, "run", "a.cpp"}), ExitsWith(2, "this is source"));
}

TEST_F(Command, SaysWhyAProgramCannotStart) {
  EXPECT_THAT(Run({folder / "none"}), ExitsWith(2, "/none': No such file"));
  EXPECT_THAT(Run({"no-such-program"}), ExitsWith(2, "no program 'no-such-program' on PATH"));
  EXPECT_THAT(Run({folder / "tmp"}), ExitsWith(2, "/tmp' is a folder"));
  EXPECT_THAT(Run({folder.Write("plain", "")}), ExitsWith(2, "/plain' is not executable"));
  EXPECT_THAT(Run({folder.Write("a.py", "")}), ExitsWith(2, "-- python3"));
  EXPECT_THAT(Run({Executable("text", "text")}), ExitsWith(2, "no executable for this machine"));
  EXPECT_THAT(Run({Executable("lost", "#!/no/shell\n")}), ExitsWith(2, "is missing: /no/shell"));
  EXPECT_THAT(Run({Executable("crlf", "#!/bin/sh\r\n")}), ExitsWith(2, "Windows line endings"));
  EXPECT_EQ(Stored()["kernelgate"]["verdict"], "invalid");
}

TEST_F(Command, NamesAMissingLibraryOrSymbol) {
  EXPECT_THAT(Run({NEEDS_LIBRARY}, {}, {"FAKE_NO_GPU=1"}),
              ExitsWith(2, "A shared library is missing: libneeded.so"));
  std::filesystem::copy(LACKING_LIBRARY, folder / "libneeded.so");
  EXPECT_THAT(Run({NEEDS_LIBRARY}, {}, {"LD_LIBRARY_PATH=" + folder / ""}),
              ExitsWith(2, "A symbol is missing from the shared libraries: NeededFunction()"));
}

TEST_F(Command, KeepsTheProfileOfAProgramThatFails) {
  EXPECT_THAT(Steps({"start", "launch", "fail"}),
              ExitsWith(2, "exited with code 3, which is its own", "the profile so far", "5 us"));
  EXPECT_EQ(Stored()["kernelgate"]["untimed_rows"][0]["kernelgate"]["breakdown"][0]["name"],
            "work");
}

TEST_F(Command, MarksAProfileThatWasCutShort) {
  const std::vector<std::pair<std::string, const char*>> cases = {
      {"abort", "died of signal 6 (Aborted)"}, {"kill", "signal 9"}};
  for (const auto& [step, message] : cases) {
    EXPECT_THAT(Steps({"start", "launch", "pause", step}),
                ExitsWith(2, message, "incomplete", "5 us"));
  }
}

TEST_F(Command, NamesAFaultOrAFailedLaunchThatTheProgramIgnores) {
  EXPECT_THAT(Steps({"start", "fault", "launch"}),
              ExitsWith(2, "faulted with CUDA_ERROR_ILLEGAL_ADDRESS. Kernels in flight: work"));
  EXPECT_THAT(Steps({"start", "launch", "refused"}), ExitsWith(2, "The launch of work failed"));
}

TEST_F(Command, EndsAHangWithAllItsChildren) {
  const std::string pid = folder / "pid";
  EXPECT_THAT(Script("(trap '' TERM; sleep 60 & echo $! >'" + pid + "'); \"$0\" start launch hang",
                     {"--timeout", "1s"}),
              ExitsWith(2, "--timeout ended the program", "hangs", "the profile so far", "5 us"));
  EXPECT_EQ(kill(std::stoi(ReadFile(pid)), 0), -1);
}

TEST_F(Command, TellsAWaitForInputFromAHang) {
  ASSERT_EQ(mkfifo((folder / "input").c_str(), 0600), 0);
  Words line = Line({"cat"}, {"--timeout", "300ms"});
  line.insert(line.begin(), {"sh", "-c", "exec \"$@\" <>\"$0\"", folder / "input"});
  EXPECT_THAT(RunProgram(line), ExitsWith(2, "It seems to wait on standard input"));
}

TEST_F(Command, KeepsTheProfileOnAnInterrupt) {
  Child command(Line({FAKE_PROGRAM, "start", "launch", "pause", "say", "hang"}, {"--runs", "3"}),
                {"TMPDIR=" + folder / "tmp"});
  ASSERT_TRUE(command.WaitForOutput("ready"));
  command.Signal(SIGINT);
  const Exited run = command.Wait();
  EXPECT_THAT(run, ExitsWith(2, "The program was interrupted", "5 us"));
  EXPECT_THAT(run.all(), Not(HasSubstr("hangs")));
}

TEST_F(Command, NeverShowsAnEmptyTable) {
  const Exited never = Run({"true"});
  const Exited idle = Steps({"start"});
  EXPECT_THAT(never, ExitsWith(2, "never started CUDA"));
  EXPECT_THAT(idle, ExitsWith(2, "started CUDA, but ran no kernel"));
  EXPECT_THAT(never.all() + idle.all(), Not(HasSubstr("Time(%)")));
}

TEST_F(Command, SkipsWithoutAGpuUnlessOneIsRequired) {
  EXPECT_THAT(Run({"false"}, {}, {"FAKE_NO_GPU=1"}), ExitsWith(77, "no GPU", "exited with code 1"));
  EXPECT_THAT(Run({"true"}, {"--required"}, {"FAKE_NO_GPU=1"}), ExitsWith(2, "no GPU"));
}

TEST_F(Command, CountsEachChildOnceAndWaitsForThem) {
  EXPECT_THAT(Script(R"("$0" start launch fork launch; "$0" start pause pause launch & sleep 0.6)",
                     {"--limit", "kernel_count == 3"}),
              ExitsWith(0, "1 limit checked"));
}

TEST_F(Command, NamesAClashOverCupti) {
  EXPECT_THAT(Steps({"start", "profile"}, {"--limit", "kernel_count == 0"}),
              ExitsWith(2, "another CUPTI client"));
  EXPECT_THAT(Steps({"subscribed", "start", "launch"}), ExitsWith(2, "Another tool holds CUPTI"));
  EXPECT_THAT(Run({"true"}, {}, {"CUDA_INJECTION64_PATH=/nsys.so"}),
              ExitsWith(2, "Another tool is attached"));
}

TEST_F(Command, KeepsOnlyCountsBesideAnotherProcess) {
  EXPECT_THAT(
      Steps({"start", "launch"}, {"--limit", "kernel_count == 1"}, {"FAKE_OTHER_PROCESS=1"}),
      ExitsWith(0, "note: Another process (pid 77)"));
  EXPECT_THAT(Steps({"start", "launch"}, {"--limit", "gpu_time < 1s"}, {"FAKE_OTHER_PROCESS=1"}),
              ExitsWith(2));
}

TEST_F(Command, PassesArgumentsInputAndOutputThrough) {
  const Exited run = Run({"printf", "%s|", "a b", "", "$HOME;*", "[1,2]", "--", "--runs"});
  EXPECT_EQ(run.out, "a b||$HOME;*|[1,2]|--|--runs|");
  Words line = Line({"sh", "-c", "cat; stat -c %a \"$KERNELGATE_RUN_FOLDER\""});
  line.insert(line.begin(), {"sh", "-c", "echo typed | \"$@\"", "sh"});
  EXPECT_EQ(RunProgram(line).out, "typed\n700\n");
}

TEST_F(Command, RefusesBadUsage) {
  EXPECT_THAT(RunProgram({KERNELGATE_CLI}), ExitsWith(2, "subcommand"));
  EXPECT_THAT(RunProgram({KERNELGATE_CLI, "run"}), ExitsWith(2, "There is no program"));
  EXPECT_THAT(RunProgram({KERNELGATE_CLI, "run", "true"}), ExitsWith(2, "Put -- before"));
  EXPECT_THAT(Run({"true"}, {"--limit", "gpu_time < 4"}),
              ExitsWith(2, "--limit=gpu_time < 4: Bad"));
  EXPECT_THAT(Run({"true"}, {"--timeout", "4"}), ExitsWith(2, "not a duration"));
  EXPECT_THAT(Run({"true"}, {"--runs", "0"}), ExitsWith(2, "--runs"));
}

TEST_F(Command, TakesTheRowsOfAProgramThatIsLinkedToTheHarness) {
  EXPECT_THAT(Run({FAKE_CASES, "--benchmark_filter=^Add"},
                  {"--runs", "2", "--limit", "kernel_time[add] < 6us"}),
              ExitsWith(1, "FAIL    Add/8: kernel_time[add] 8 us", "Rows: 1 pass, 1 fail"));
  const json last = Stored()["benchmarks"][3];
  EXPECT_EQ(last["late"], 7);
  EXPECT_EQ(last["kernelgate"]["process"], 1);
  EXPECT_THAT(Run({STANDALONE}, {"--limit", "gpu_time < 4us"}), ExitsWith(1, "FAIL    Sort:"));
  EXPECT_THAT(Run({FAKE_CASES, "--benchmark_filter=None"}), ExitsWith(2, "matches no benchmark"));
  EXPECT_THAT(Run({"sh", "-c", "\"$0\"; exit 5", STANDALONE}), ExitsWith(2, "exited with code 5"));
}

TEST_F(Command, RemembersAFailedRunOfAScriptWithBothKindsOfProgram) {
  const std::string script = R"("$1"; [ -e "$2" ] || step=fault; : >"$2"; "$0" start $step launch)";
  EXPECT_THAT(Run({"sh", "-c", script, FAKE_PROGRAM, STANDALONE, folder / "ran"}, {"--runs", "3"}),
              ExitsWith(2, "A kernel faulted"));
}

TEST_F(Command, RemembersARunInWhichAScriptsUnlinkedProgramDidNothing) {
  const std::string script = R"("$1"; [ -e "$2" ] && step=launch; : >"$2"; "$0" start $step)";
  EXPECT_THAT(Run({"sh", "-c", script, FAKE_PROGRAM, STANDALONE, folder / "ran"},
                  {"--runs", "3", "--limit", "kernel_count == 1"}),
              ExitsWith(2));
}

TEST_F(Command, MissesAProgramThatAScriptNoLongerGivesWork) {
  const auto script = [&](const std::string& name, const std::string& text) {
    std::filesystem::create_directory(folder / name);
    std::string path = folder.Write(name + "/app", "#!/bin/sh\n" + text);
    std::filesystem::permissions(path, std::filesystem::perms::owner_all);
    return path;
  };
  const std::string linked = "'" FAKE_CASES "' --benchmark_filter=Last\n";
  const std::string unlinked = "'" FAKE_PROGRAM "' start $WORK\n";
  const std::string both = script("both", linked + unlinked);
  const Words work = {"WORK=launch"};
  const std::string baseline = folder / "b.json";
  ASSERT_THAT(Run({both}, {"--baseline", baseline, "--update-baseline"}, work), ExitsWith(0));
  EXPECT_THAT(Run({both}, {"--baseline", baseline}), ExitsWith(1, "1 missing"));
  for (const std::string& rest : {linked, unlinked})
    EXPECT_THAT(Run({script("one", rest)}, {"--against", both}, work), ExitsWith(1, "1 missing"));
}

TEST_F(Command, NeitherStoresNorComparesARunBesideAnotherProcess) {
  const Words steps = {"start", "launch"};
  const Words busy = {"FAKE_OTHER_PROCESS=1"};
  const Words compare = {"--baseline", folder / "b.json"};
  const Words update = {"--baseline", folder / "b.json", "--update-baseline"};
  ASSERT_THAT(Steps(steps, update), ExitsWith(0));
  const std::string good = ReadFile(folder / "b.json");
  EXPECT_THAT(Steps(steps, update, busy), ExitsWith(2, "no valid time", "Another process"));
  EXPECT_EQ(ReadFile(folder / "b.json"), good);
  EXPECT_THAT(Steps(steps, compare, busy), ExitsWith(2, "no valid time", "Another process"));
}

TEST_F(Command, GoesOnAfterABenchmarkFaultsCrashesOrHangs) {
  const Exited run = Run({FAKE_CASES, "--benchmark_filter=^Add/4|Fault|Crash|Hang|Exit|Last"},
                         {"--timeout", "1s"});
  EXPECT_THAT(run,
              ExitsWith(2, "BadFault: A kernel faulted", "BadCrash: The program died of signal 11",
                        "BadHang: --timeout ended", "BadExit: The program ended in the middle",
                        "Rows: 2 pass, 4 invalid"));
  EXPECT_EQ(Stored()["benchmarks"][1]["name"], "Last");
  EXPECT_THAT(Stored()["kernelgate"]["errors"], IsEmpty());
}

TEST_F(Command, GoesOnAfterATestFaultsOrCrashes) {
  const Exited run =
      Run({FAKE_TESTS, "--gtest_filter=Good.Traces:Fatal.*:Plain.Cpu:Bad.BreaksALimit"});
  EXPECT_EQ(run.code, 2);
  EXPECT_THAT(run.all(),
              Says("Fatal.Faults: A kernel faulted", "Fatal.Crashes: The program died",
                   "Bad.BreaksALimit: The test failed", "Rows: 4 pass, 1 fail, 2 invalid"));
}

TEST_F(Command, NoticesANeighbourThatEndsBeforeTheProgram) {
  EXPECT_THAT(Steps({"start", "share", "launch", "pause", "unshare", "pause"},
                    {"--limit", "gpu_time < 1s"}),
              ExitsWith(2, "pid 77"));
}

TEST_F(Command, CountsAnIncompleteProfileBesideALinkedProgram) {
  EXPECT_THAT(Script("\"$0\" start launch kill; '" FAKE_CASES "' --benchmark_filter=Last"),
              ExitsWith(2, "incomplete"));
}

TEST_F(Command, KnowsSourceInAnyCase) {
  EXPECT_THAT(Run({"kernel.CU"}), ExitsWith(2, "this is source"));
}

TEST_F(Command, RefusesTimesOfRanksThatShareAGpu) {
  const Words limits = {"--limit=kernel_count == 2", "--limit=gpu_time < 1s"};
  EXPECT_THAT(Script(R"("$0" start launch; "$0" start launch)", limits),
              ExitsWith(2, "worked on one GPU at once", "counts still stand"));
  EXPECT_THAT(Script(R"("$0" start launch; "$0" start later launch)", limits), ExitsWith(0));
}

TEST_F(Command, RefusesTimesUnderASlewedClockOrALaunchFromTheDevice) {
  EXPECT_THAT(Steps({"slew", "start", "later", "launch"}, {"--limit=gpu_time < 1s"}),
              ExitsWith(2, "set or slewed"));
  EXPECT_THAT(Steps({"start", "parent"}, {"--limit=kernel_count == 1"}),
              ExitsWith(2, "parent can launch"));
}

class EarlierFiles : public Command {
 protected:
  void SetUp() override {
    Command::SetUp();
    ASSERT_THAT(Steps({"start", "launch"}), ExitsWith(0));
    std::filesystem::copy(result, good);
  }

  // `line` gets flags for files that hold a pass, after its subcommand and first flag.
  Words OverPassingFiles(Words line) const {
    EXPECT_THAT(RunProgram({KERNELGATE_CLI, "check", good, "--out", result, "--report", report}),
                ExitsWith(0));
    line.insert(line.begin() + 2, {"--out", result, "--report", report});
    line.insert(line.begin(), FAKE_COMMAND);
    return line;
  }

  void ExpectInvalid(const std::string& why) const {
    EXPECT_THAT(RunProgram({KERNELGATE_CLI, "check", result}), ExitsWith(2, why));
    EXPECT_THAT(ReadFile(report), Says("## kernelgate: invalid", why));
  }

  std::string good = folder / "good.json";
  std::string result = folder / "r.json";
  std::string report = folder / "r.md";
  std::string bad_limits = "--limits=" + folder.Write("bad.yaml", "rules: [");
};

TEST_F(EarlierFiles, TellWhyTheCommandFailed) {
  const std::vector<std::pair<Words, std::string>> cases = {
      {{"run", bad_limits, "--", "true"}, "bad.yaml"},
      {{"run", "--runs=0", "--", "true"}, "--runs"},
      {{"run", "--explain=perhaps", "--", "true"}, "--explain"},
      {{"run", "--no-explain=perhaps", "--", "true"}, "--no-explain"},
      {{"run", "--nonsense", "--", "true"}, "--nonsense"},
      {{"run", "--strict", "--", "a.cu"}, "this is source"},
      {{"run", "--strict", "--", folder / "none"}, "No such file"},
      {{"check", bad_limits, good}, "bad.yaml"},
      {{"check", "--report=r.pdf", good}, "format is unknown"},
      {{"check", "--strict", good, "--report", folder / "full.csv"}, "No space left"},
      {{"compare", "--tolerance=much", good, good}, "much"}};
  std::filesystem::create_symlink("/dev/full", folder / "full.csv");
  for (const auto& [line, why] : cases) {
    SCOPED_TRACE(why);
    EXPECT_THAT(RunProgram(OverPassingFiles(line)), ExitsWith(2, why));
    ExpectInvalid(why);
  }
}

TEST_F(EarlierFiles, DoNotOutliveACommandThatIsKilled) {
  const std::string timeline = folder.Write("t.json", R"({"earlier":1})");
  EXPECT_THAT(RunProgram(OverPassingFiles({"run", "--timeline=" + timeline, "--", "sh", "-c",
                                           "kill -KILL $PPID"}),
                         {"TMPDIR=" + folder / ""}),
              ExitsWith(128 + SIGKILL));
  ExpectInvalid("did not finish");
  EXPECT_THAT(ReadFile(timeline), Not(HasSubstr("earlier")));
}

TEST_F(EarlierFiles, DoNotPassAFolderThatAFailedCommandShares) {
  const std::string results = folder / "results/";
  ASSERT_THAT(RunProgram({KERNELGATE_CLI, "check", good, "--out", results}), ExitsWith(0));
  EXPECT_THAT(RunProgram({KERNELGATE_CLI, "check", results}), ExitsWith(0));
  EXPECT_THAT(
      RunProgram({FAKE_COMMAND, "run", bad_limits, "--", "true"}, {"KERNELGATE_OUT=" + results}),
      ExitsWith(2));
  EXPECT_THAT(RunProgram({KERNELGATE_CLI, "check", results}), ExitsWith(2, "bad.yaml"));
}

TEST_F(EarlierFiles, StayWhereTheyAreOfAnotherKind) {
  const std::string script = folder.Write("train.py", "import torch");
  EXPECT_THAT(RunProgram({FAKE_COMMAND, "run", "--timeline", script}), ExitsWith(2));
  EXPECT_EQ(ReadFile(script), "import torch");
}

TEST_F(EarlierFiles, StayWhereTheyAreInputsToo) {
  const std::string text = ReadFile(good);
  std::filesystem::create_symlink(good, folder / "link.md");
  const std::vector<Words> lines = {{"check", good, "--out", good},
                                    {"check", good, "--report", folder / "link.md"},
                                    {"check", folder / "", "--out", good},
                                    {"check", result, "--limits", good, "--out", good},
                                    {"check", result, "--limts=" + good, "--out", good},
                                    {"compare", good, "--out", good},
                                    {"compare", "--out", good, result},
                                    {"run", "--baseline", good, "--timeline", good, "--", "true"},
                                    {"run", "--leave-out", good, "--out", good, "--", "true"},
                                    {"run", "--out", good, "--", "true", "--input=" + good}};
  for (Words line : lines) {
    line.insert(line.begin(), FAKE_COMMAND);
    EXPECT_THAT(RunProgram(line), ExitsWith(2)) << testing::PrintToString(line);
    ASSERT_EQ(ReadFile(good), text) << testing::PrintToString(line);
  }
}

TEST_F(EarlierFiles, LeaveStandardOutputOneResult) {
  const std::string line = R"("$0" run --out /dev/stdout -- "$1" start launch )";
  for (const char* to : {R"(>"$2")", R"(| cat >"$2")"}) {
    ASSERT_THAT(RunProgram({"sh", "-c", line + to, FAKE_COMMAND, FAKE_PROGRAM, result}),
                ExitsWith(0));
    EXPECT_EQ(Stored()["kernelgate"]["verdict"], "pass");
  }
}

TEST_F(Command, RefusesAnEmptyValue) {
  for (const std::string flag : {"--baseline", "--against", "--leave-out", "--timeout"})
    EXPECT_THAT(Steps({"start", "launch"}, {flag, ""}), ExitsWith(2, flag + " is empty"));
}

TEST_F(Command, RefusesAFlagThatCouldHaveNoEffectButNotItsVariable) {
  const Words steps = {"start", "launch"};
  for (const char* flag : {"--tolerance=5%", "--accept=*", "--ignore-missing"})
    EXPECT_THAT(Steps(steps, {flag}), ExitsWith(2, "needs a comparison")) << flag;
  EXPECT_THAT(Steps(steps, {"--leave-out", folder.Write("names", "A\n")}),
              ExitsWith(2, "--leave-out has no effect"));
  const Words variables = {"KERNELGATE_TOLERANCE=5%", "KERNELGATE_ACCEPT=*"};
  EXPECT_THAT(Steps(steps, {}, variables), ExitsWith(0));
  EXPECT_THAT(RunProgram({KERNELGATE_CLI, "check", folder / "r.json"}, variables), ExitsWith(0));
  for (const char* flag : {"--tolerance=5%", "--accept=*"}) {
    EXPECT_THAT(RunProgram({KERNELGATE_CLI, "check", folder / "r.json", flag}),
                ExitsWith(2, "these results record none"))
        << flag;
  }
}

TEST_F(EarlierFiles, DoNotOutliveALinkedProgramThatFails) {
  const std::string broken = "--gpu_" + bad_limits.substr(2);
  const std::vector<Words> lines = {{FAKE_CASES, broken},
                                    {FAKE_TESTS, "--gpu_samples=0"},
                                    {FAKE_CASES, "--benchmark_filter=Crash"},
                                    {FAKE_TESTS, "--gtest_filter=Fatal.Crashes"}};
  for (const Words& line : lines) {
    const TempFolder results;
    for (const std::string& out : {results / "r.json", results / ""}) {
      std::filesystem::copy(good, results / "r.json",
                            std::filesystem::copy_options::overwrite_existing);
      EXPECT_NE(RunProgram(line, {"KERNELGATE_OUT=" + out}).code, 0);
      EXPECT_THAT(RunProgram({KERNELGATE_CLI, "check", out}), ExitsWith(2, "did not finish"))
          << line[1];
    }
  }
  RunProgram({FAKE_CASES, "--benchmark_repetitions=many", "--gpu_out=" + result});
  EXPECT_THAT(RunProgram({KERNELGATE_CLI, "check", result}), ExitsWith(2, "did not finish"));
}

TEST_F(EarlierFiles, AreNotAddedToByAListingNorSupersededByARerun) {
  const TempFolder results;
  ASSERT_THAT(RunProgram({FAKE_CASES, "--benchmark_list_tests", "--gpu_out=" + results / ""}),
              ExitsWith(0));
  EXPECT_TRUE(std::filesystem::is_empty(results / ""));
  ASSERT_THAT(Run({FAKE_CASES, "--benchmark_filter=Last", "--gpu_out=" + good}, {"--runs=2"}),
              ExitsWith(0));
  EXPECT_THAT(RunProgram({KERNELGATE_CLI, "check", good}), ExitsWith(0));
}

}  // namespace
}  // namespace kernelgate::internal
