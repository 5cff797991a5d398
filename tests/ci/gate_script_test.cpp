#include "base/files.hpp"
#include "tests/support/matchers.hpp"

namespace kernelgate::internal {
namespace {

// A repository whose build makes a script that runs the fake benchmarks.
class GateScript : public testing::Test {
 protected:
  Exited Shell(const std::string& commands) const {
    return RunProgram(
        {"bash", "-ec", "cd \"$0\"; " + commands, folder / ""},
        {"KERNELGATE=" FAKE_COMMAND, "GATE=" SOURCE_DIR "/ci/gate", "CMAKE_GENERATOR=Ninja"});
  }

  void Commit(const std::string& tuned, const std::string& filter = "^Add|Tuned|Odd") const {
    folder.Write("CMakeLists.txt",
                 "cmake_minimum_required(VERSION 3.25)\nproject(user NONE)\n"
                 "file(COPY bench DESTINATION . FILE_PERMISSIONS OWNER_READ OWNER_EXECUTE)\n");
    folder.Write("bench", "#!/bin/sh\nFAKE_TUNED_US=" + tuned +
                              " exec '" FAKE_CASES "' '--benchmark_filter=" + filter +
                              "' \"$@\"\n");
    ASSERT_THAT(Shell("git init -q; git add CMakeLists.txt bench; "
                      "git -c user.name=test -c user.email=test@example.com commit -q "
                      "--allow-empty -m change"),
                ExitsWith(0));
  }

  Exited RunBothShards() const {
    return Shell(R"(rm -rf all; mkdir all; for shard in 1 2; do
                      "$GATE" measure HEAD~ $shard 2 bench; cp gate/results/* all
                    done; cp all/* gate/results; "$GATE" report 2)");
  }

  // Runs the lines of a recipe that choose the base and the waivers, and measure.
  Exited Follow(const std::string& recipe, const std::string& variables = "") const {
    return Shell(R"(kernelgate() { "$KERNELGATE" "$@"; }; export -f kernelgate
        export XDG_CACHE_HOME=$PWD/.git/cache BUILD='chmod +x bench' )" +
                 variables + R"(
        sed -En 's/BASE: /BASE=/; s/^[ -]*((BASE=|mapfile|kernelgate run).*)/\1/p' "${GATE%/*}"/)" +
                 recipe + " | bash -e");
  }

  TempFolder folder;
};

TEST_F(GateScript, PassesTheSameCodeFailsARegressionAndMissesNoRowOrShard) {
  Commit("100");
  Commit("100");
  EXPECT_THAT(RunBothShards(), ExitsWith(0, "kernelgate: pass. Compared: 6 same."));
  Commit("105");
  EXPECT_THAT(RunBothShards(), ExitsWith(1, "1 regressed, 5 same"));
  EXPECT_THAT(ReadFile(folder / "gate/reports/summary.md"),
              Says("## kernelgate: fail", "tuned is 5% slower"));
  EXPECT_THAT(ReadFile(folder / "gate/reports/junit.xml"), Says(R"(tests="6" failures="1")"));
  Commit("0");
  EXPECT_THAT(RunBothShards(), ExitsWith(1, "1 missing, 5 same"));
  EXPECT_THAT(Shell(R"("$GATE" report 3)"), ExitsWith(2, "Shard 3 did not finish"));
  EXPECT_THAT(Shell(R"(export FAKE_NO_GPU=1; "$GATE" measure HEAD~ 1 1 bench; "$GATE" report 1)"),
              ExitsWith(2, "no GPU"));
}

TEST_F(GateScript, PassesTheChangeThatBringsKernelgateIn) {
  Commit("100");
  folder.Write("bench", "#!/bin/sh\necho Timed/manual_time\n");
  ASSERT_THAT(Shell("git -c user.name=test -c user.email=test@example.com commit -qam events"),
              ExitsWith(0));
  Commit("100");
  EXPECT_THAT(RunBothShards(), ExitsWith(0, "is not compared", "kernelgate: pass. Rows: 6 pass."));
}

TEST_F(GateScript, RefusesABaseThatCannotStart) {
  Commit("100 exit 127;");
  Commit("100");
  EXPECT_THAT(Shell(R"("$GATE" measure HEAD~ 1 1 bench)"), ExitsWith(2, "cannot run"));
}

TEST_F(GateScript, RunsTwoThousandNamesInAShard) {
  Commit("100 FAKE_MANY=1", "^Many");
  Commit("100 FAKE_MANY=1", "^Many");
  EXPECT_THAT(Shell(R"("$GATE" measure HEAD~ 1 2 bench >/dev/null)"),
              ExitsWith(0, "Compared: 2000 same."));
}

TEST_F(GateScript, IsGivenTheFirstParentOfAMergeByBothRecipes) {
  Commit("100");
  ASSERT_THAT(Shell("git branch recorded; git branch change"), ExitsWith(0));
  Commit("110");  // The target moves on, and gets slower by itself.
  ASSERT_THAT(Shell(R"(git config user.name test; git config user.email test@example.com
      git checkout -q change; git commit -q --allow-empty -m change; git checkout -q -
      git merge -q --no-edit change)"),
              ExitsWith(0));
  EXPECT_THAT(Follow("github-workflow.yml"), ExitsWith(0, "Compared: 6 same."));
  EXPECT_THAT(Follow("gitlab-pipeline.yml",
                     "CI_MERGE_REQUEST_DIFF_BASE_SHA=recorded "
                     "CI_MERGE_REQUEST_TARGET_BRANCH_SHA=$(git rev-parse HEAD^1)"),
              ExitsWith(0, "Compared: 6 same."));
  EXPECT_THAT(Shell(R"("$GATE" measure recorded 1 1 bench)"), ExitsWith(0, "pass HEAD^1 as BASE"));
}

TEST_F(GateScript, ComparesTheWholeRequestWhereGitLabMakesNoMergeCommit) {
  Commit("100");
  Commit("110");
  Commit("110");
  for (const char* variables : {"CI_MERGE_REQUEST_TARGET_BRANCH_SHA=$(git rev-parse HEAD~2)",
                                "CI_MERGE_REQUEST_TARGET_BRANCH_SHA= "
                                "CI_MERGE_REQUEST_DIFF_BASE_SHA=$(git rev-parse HEAD~2)"})
    EXPECT_THAT(Follow("gitlab-pipeline.yml", variables), ExitsWith(1, "110 us, was 100 us"));
}

TEST_F(GateScript, IsWaivedInBothRecipesByALineOfACommitsMessage) {
  Commit("100");
  Commit("150");
  EXPECT_THAT(Follow("github-workflow.yml"), ExitsWith(1, "50% slower"));
  ASSERT_THAT(Shell("git -c user.name=test -c user.email=test@example.com commit -q --amend -m "
                    "'Slower\nGpu-Accept: Tun*\n\nIt is right now.'"),
              ExitsWith(0));
  EXPECT_THAT(Follow("github-workflow.yml"), ExitsWith(0, "WAIVED"));
  EXPECT_THAT(Follow("gitlab-pipeline.yml", "CI_MERGE_REQUEST_DIFF_BASE_SHA=HEAD~"),
              ExitsWith(0, "WAIVED"));
}

}  // namespace
}  // namespace kernelgate::internal
