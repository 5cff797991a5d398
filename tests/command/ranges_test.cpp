#include <thread>

#include "base/files.hpp"
#include "command/program_kinds.hpp"
#include "gpu/open_ranges.hpp"
#include "tests/support/matchers.hpp"

namespace kernelgate::internal {
namespace {

// `steps` is a line of the shell, in which $0 is the fake program.
Exited RunSteps(std::vector<std::string> flags, const std::string& steps) {
  flags.insert(flags.begin(), {FAKE_COMMAND, "run"});
  flags.insert(flags.end(), {"--", "sh", "-c", steps, FAKE_PROGRAM});
  return RunProgram(flags);
}

constexpr const char* kWarmUp = "$0 start copy enter copy launch launch launch leave ";

TEST(Ranges, AreRowsWithASampleForEachEntryButTheFirst) {
  const TempFolder folder;
  const std::string steps =
      std::string(kWarmUp) + "copy enter launch leave enter launch inner launch leave leave";
  EXPECT_THAT(RunSteps({"--ranges", "for*", "--ranges", "inner", "--limit", "sync_count == 0",
                        "--out", folder / "r.json"},
                       steps),
              ExitsWith(0, "forward: 7.5 us", "2 calls", "inner: 5 us", "kernel_count from 1 to 2",
                        "2 limits checked"));
  EXPECT_THAT(
      RunProgram({KERNELGATE_CLI, "check", folder / "r.json", "--limit", "kernel_count <= 1"}),
      ExitsWith(1, "FAIL    forward", "1 pass, 1 fail"));
}

TEST(Ranges, HoldALimitInEveryEntryAndNameTheOffender) {
  const std::vector<std::string> flags = {"--ranges", "forward", "--limit", "sync_count == 0"};
  const auto names_it =
      ExitsWith(1, "FAIL    forward: sync_count 1", "1 x cudaMemcpyAsync, in range 'forward'");
  EXPECT_THAT(
      RunSteps(flags, std::string(kWarmUp) +
                          "enter launch launch leave enter copy pause leave enter launch leave"),
      names_it);
  EXPECT_THAT(RunSteps(flags, "$0 start enter copy leave"), names_it);
  EXPECT_THAT(RunSteps(flags, "$0 start enter copy enter launch leave leave"), names_it);
  EXPECT_THAT(RunSteps(flags, "$0 start enter launch leave enter copy"), names_it);
  EXPECT_THAT(RunSteps(flags, "$0 start enter launch leave; $0 start enter helper leave _exit"),
              ExitsWith(1, "sync_count 1"));
}

TEST(Ranges, NeverPassWhereNothingWasSeen) {
  EXPECT_THAT(RunSteps({"--ranges", "forw"}, kWarmUp),
              ExitsWith(2, "No NVTX range", "such as 'forward'"));
  EXPECT_THAT(RunSteps({"--ranges", "*"}, "$0 start launch enter leave"),
              ExitsWith(2, "holds any GPU work"));
  EXPECT_THAT(RunSteps({"--ranges", "*"}, std::string(kWarmUp) + "fail"),
              ExitsWith(2, "exited with code 3"));
  EXPECT_THAT(
      RunSteps({"--ranges", "*", "--limit", "gpu_time < 1s"}, "$0 start share enter launch leave"),
      ExitsWith(2, "pid 77"));
  EXPECT_THAT(RunSteps({"--ranges", "forward", "--ranges", "bakward"}, kWarmUp),
              ExitsWith(2, "'bakward' matches no"));
  EXPECT_THAT(RunSteps({"--ranges", ""}, kWarmUp), ExitsWith(2, "--ranges is empty"));
  EXPECT_THAT(RunSteps({"--ranges", "*"}, FAKE_CASES " --benchmark_filter=Last"),
              ExitsWith(2, "no effect"));
}

TEST(Ranges, BlameAnotherNvtxToolOnlyWhereThereIsOne) {
  const auto run = [](const std::string& tool) {
    return RunProgram({FAKE_COMMAND, "run", "--ranges", "*", "--", FAKE_PROGRAM, "start", "launch"},
                      {"NVTX_INJECTION64_PATH=" + tool});
  };
  EXPECT_THAT(run("/opt/libother.so"), ExitsWith(2, "another tool, /opt/libother.so"));
  EXPECT_THAT(run("/elsewhere/libkernelgate.so.0.3.0").all(), Not(Says("NVTX_INJECTION64_PATH")));
}

TEST(Ranges, AreHeldToABaseline) {
  const TempFolder folder;
  std::vector<std::string> flags = {"--ranges", "forward", "--baseline", folder / "base",
                                    "--update-baseline"};
  ASSERT_THAT(RunSteps(flags, std::string(kWarmUp) + "enter launch leave"), ExitsWith(0));
  flags.pop_back();
  EXPECT_THAT(RunSteps(flags, "$0 start enter leave launch enter launch leave"),
              ExitsWith(0, "1 same"));
  EXPECT_THAT(RunSteps(flags, "$0 start enter launch launch leave"),
              ExitsWith(1, "gpu_time 10 us, was 5 us"));
}

std::string Repeated(const std::string& steps, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += " " + steps + " ";
  return all;
}

TEST(Ranges, OfNamedCommandsKeepTheirOwnRowsInABaseline) {
  const TempFolder folder;
  const auto run = [&](const char* name, const char* flag, const std::string& work) {
    return RunSteps({"--ranges", "forward", "--baseline", folder / "base", "--name", name, flag},
                    "$0 start enter " + work + " leave");
  };
  ASSERT_THAT(run("small", "--update-baseline", "launch"), ExitsWith(0, "forward: 5 us"));
  EXPECT_THAT(run("../large", "--strict", "launch"), ExitsWith(2, "No row pairs"));
  ASSERT_THAT(run("../large", "--update-baseline", "long"), ExitsWith(0));
  ASSERT_THAT(RunProgram({FAKE_COMMAND, "run", "--ranges=forward", "--baseline", folder / "base",
                          "--name=small", "--update-baseline", "--", FAKE_PROGRAM, "start", "enter",
                          "long", "leave"}),
              ExitsWith(0));
  EXPECT_THAT(run("small", "--strict", "launch"), ExitsWith(0, "1 same"));
  EXPECT_THAT(run("../large", "--strict", "long"), ExitsWith(0, "1 same"));
  EXPECT_THAT(run("small", "--strict", "launch launch"), ExitsWith(1, "gpu_time 10 us, was 5 us"));
  for (const char* name : {"--name=small", "--runs=1"})
    EXPECT_THAT(RunSteps({"--ranges=forward", name, "--against=/bin/sh"}, kWarmUp),
                ExitsWith(0, "1 same"));
}

TEST(Ranges, ShowARiseInHostTimeAgainstABaseline) {
  const TempFolder folder;
  const auto run = [&](const char* flag, const std::string& more) {
    return RunSteps({"--ranges", "forward", "--baseline", folder / "base", flag},
                    "$0 start" + Repeated("enter " + more + " long leave wait", 5));
  };
  ASSERT_THAT(run("--update-baseline", ""), ExitsWith(0));
  EXPECT_THAT(run("--strict", ""), ExitsWith(0, "1 same"));
  EXPECT_THAT(run("--strict", "stall"),
              ExitsWith(1, "UNSURE  forward: host_time", "a loaded host"));
  EXPECT_THAT(run("--no-explain", "later"), ExitsWith(1, "FAIL", "forward: host_time"));
}

TEST(Ranges, CountSlowEntriesThatRecur) {
  const auto run = [](const std::string& rare) {
    const std::string cycle =
        Repeated("enter launch leave wait", 5) + "enter " + rare + " leave wait";
    return RunSteps({"--ranges", "forward"}, "$0 start" + Repeated(cycle, 4));
  };
  EXPECT_THAT(run("long"), ExitsWith(0, "forward: 91.1 us", "from 5 us to 500 us of gpu_time"));
  EXPECT_THAT(run("later launch"), ExitsWith(0, "of host_time, and the row gives their mean"));
  EXPECT_THAT(run("launch").all(), Not(AnyOf(HasSubstr("warning"), HasSubstr("note"))));
}

TEST(Ranges, TellOfAnEntryThatIsNeverEndedAndOfAProcessWithoutAny) {
  EXPECT_THAT(RunSteps({"--ranges", "forward"}, "$0 start enter launch enter launch leave"),
              ExitsWith(0, "forward: 10 us", "still open"));
  EXPECT_THAT(RunSteps({"--ranges", "forward"}, "$0 start enter launch leave; $0 start copy"),
              ExitsWith(0, "entered no matching range"));
}

TEST(Ranges, HoldAHelperThatGotTheThreadIdOfAnEarlierPeer) {
  EXPECT_THAT(RunSteps({"--ranges", "forward", "--limit", "sync_count == 0"},
                       "$0 start peer enter launch helper leave"),
              ExitsWith(1, "sync_count 1"));
}

TEST(Ranges, CountOverlappingWorkOnceThoughItsRecordsComeApart) {
  EXPECT_THAT(RunSteps({"--ranges", "forward", "--limit", "gpu_time < 550us"},
                       "$0 start enter long pause beside later later launch leave"),
              ExitsWith(0, "1 limit checked"));
}

TEST(Ranges, ThatAnyThreadMayEndHoldAllThreadsButTheirPeers) {
  const auto check = [] {
    setenv(kRangesVariable, "request", 1);
    const std::uint64_t first = OpenRange("request", RangeScope::kProcess);
    bool is_right = false;
    std::thread([&] {
      is_right = *EnclosingRanges().entries == std::vector{first};
      const std::uint64_t own = OpenRange("request", RangeScope::kProcess);
      is_right = is_right && *EnclosingRanges().entries == std::vector{own};
    }).join();
    std::_Exit(is_right && *EnclosingRanges().entries == std::vector{first} ? 0 : 1);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // The globs are read once in a process.
  EXPECT_EXIT(check(), testing::ExitedWithCode(0), "");
}

TEST(Ranges, AreUnsureWhereOnlySomeRunsEnterThem) {
  const TempFolder folder;
  const std::string mark = "'" + folder / "ran'";
  EXPECT_THAT(RunSteps({"--ranges", "*", "--runs=3", "--strict"},
                       "[ -e " + mark + " ] || more='inner launch leave'; : >" + mark +
                           "; $0 start enter launch leave $more"),
              ExitsWith(1, "inner is in only 1 of 3 runs"));
}

TEST(Workers, GiveACompleteProfileHoweverAPoolEndsThem) {
  for (const std::string end : {"_exit", "quick_exit", "terminate"}) {
    EXPECT_THAT(
        RunSteps({"--limit", "kernel_count == 2"}, "$0 start launch launch " + end + "; true"),
        ExitsWith(0, "1 limit checked"))
        << end;
  }
  EXPECT_THAT(RunSteps({}, "$0 start launch kill; true"), ExitsWith(2, "incomplete"));
}

TEST(Workers, AreNotBlamedForAHelperThatEndsWithTheProgram) {
  // The helper ends when the shell does, and its pipe closes.
  const TempFolder folder;
  const std::string pipe = "'" + folder / "pipe'";
  const Exited exited = RunSteps({}, "mkfifo " + pipe + "; (cat " + pipe +
                                         "; sleep 0.02) & exec 3>" + pipe + "; $0 start launch");
  EXPECT_THAT(exited, ExitsWith(0));
  EXPECT_THAT(exited.all(), Not(HasSubstr("left processes running")));
}

TEST(Scripts, AreFoundAmongTheirInterpretersArguments) {
  const TempFolder folder;
  const std::string script = folder.Write("train.py", "");
  EXPECT_EQ(ScriptOf({"/usr/bin/python3.12", "-u", "-X", "dev", script, "-m", script}), "train.py");
  EXPECT_EQ(ScriptOf({"python", "-m", "my.tool", script}), "my.tool");
  EXPECT_EQ(ScriptOf({"python", "-um", "my.tool", script}), "my.tool");
  EXPECT_EQ(ScriptOf({"python", "-Ximporttime", "-Bmtool", script}), "tool");
  EXPECT_EQ(ScriptOf({"python3", "-uc", "pass", script}), std::nullopt);
  EXPECT_EQ(ScriptOf({"./app", script}), std::nullopt);
}

TEST(Scripts, NameTheirRowWhateverTheRulesSay) {
  const TempFolder folder;
  const std::string base = folder / "base";
  const std::string steady = folder.Write("s.yaml", "rules: [{match: '*', ignore: [host_time]}]");
  const auto run = [&](std::vector<std::string> flags, const char* name, const std::string& steps) {
    flags.insert(flags.begin(), {FAKE_COMMAND, "run"});
    flags.insert(flags.end(), {"--limits", steady, "--", "sh",
                               folder.Write(name, FAKE_PROGRAM " start " + steps)});
    return RunProgram(flags);
  };
  ASSERT_THAT(run({"--baseline", base, "--update-baseline"}, "b.sh", "launch launch"),
              ExitsWith(0, "b-sh.json"));
  EXPECT_THAT(run({"--baseline", base}, "b.sh", "launch launch"), ExitsWith(0, "1 same"));
  ASSERT_THAT(run({"--out", folder / "a.json"}, "a.sh", "launch"), ExitsWith(0));
  ASSERT_THAT(run({"--out", folder / "b.json"}, "b.sh", "launch launch"), ExitsWith(0));
  EXPECT_THAT(RunProgram({KERNELGATE_CLI, "compare", folder / "a.json", folder / "b.json"}),
              ExitsWith(1, "kernel_count 2, was 1"));
  const std::string rules =
      folder.Write("l.yaml", "rules: [{match: sh, limits: [kernel_count == 0]}]");
  EXPECT_THAT(run({"--limits", rules}, "a.sh", "launch"),
              ExitsWith(2, "The rule for 'sh' names the interpreter", "a.sh"));
}

TEST(Ranges, FailWhereTheyAreEnteredMoreOftenOrTheirFirstEntryGrew) {
  const TempFolder folder;
  const auto run = [&](const char* flag, const std::string& steps) {
    return RunSteps({"--ranges", "forward", "--baseline", folder / "base", flag},
                    "$0 start" + steps);
  };
  const std::string entry = " enter long launch leave wait ";
  ASSERT_THAT(run("--update-baseline", Repeated(entry, 3)), ExitsWith(0));
  EXPECT_THAT(run("--strict", Repeated(entry, 3)), ExitsWith(0, "1 same"));
  EXPECT_THAT(run("--no-explain", Repeated(entry, 6)), ExitsWith(1, "entry_count 6, was 3"));
  EXPECT_THAT(run("--no-explain", " enter long long leave wait" + Repeated(entry, 2)),
              ExitsWith(1, "first_entry_time 1 ms, was 505 us"));
  ASSERT_THAT(run("--update-baseline", Repeated(" enter long long long leave wait", 3)),
              ExitsWith(0));
  EXPECT_THAT(run("--no-explain", Repeated(" enter long long leave wait", 6)),
              ExitsWith(1, "entry_count 6"));
  EXPECT_THAT(run("--strict", Repeated(entry, 6)), ExitsWith(0, "BETTER"));
}

TEST(Ranges, AndProgramsHaveAPeakAndALeak) {
  const std::vector<std::string> limits = {"--limit", "peak_bytes == 8MiB", "--limit",
                                           "leaked_bytes == 0"};
  std::vector<std::string> by_range = limits;
  by_range.emplace_back("--ranges=forward");
  EXPECT_THAT(RunSteps(limits, "$0 start malloc malloc launch free free; $0 start malloc free"),
              ExitsWith(0));
  EXPECT_THAT(RunSteps(limits, "$0 start malloc malloc launch free"),
              ExitsWith(1, "leaked_bytes 4 MiB", "1 x 4 MiB"));
  EXPECT_THAT(RunSteps(by_range, "$0 start enter malloc malloc launch free free leave" +
                                     Repeated("enter malloc launch free leave", 3)),
              ExitsWith(0));
  // What a range leaves for the next part of its step is no leak.
  EXPECT_THAT(RunSteps(by_range, "$0 start malloc" +
                                     Repeated("enter malloc malloc launch free leave free", 6)),
              ExitsWith(0));
  EXPECT_THAT(RunSteps(by_range, "$0 start" + Repeated("enter malloc launch leave", 6)),
              ExitsWith(1, "leaked_bytes 4 MiB"));
}

}  // namespace
}  // namespace kernelgate::internal
