#include "base/files.hpp"
#include "tests/support/matchers.hpp"

namespace kernelgate::internal {
namespace {

// A repository whose build makes a script of the fake benchmarks. The file `us` has Tuned's time.
class Commits : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_THAT(Shell(R"(git init -q -b main .; echo 100 > us; echo bench > .gitignore
      echo 'printf "#!/bin/sh\nFAKE_TUNED_US=$(cat us) exec $CASES \"--benchmark_filter=Add|Tuned\"\n" > bench; chmod +x bench' > make
      commit First; git tag good)"),
                ExitsWith(0));
  }

  Exited Shell(const std::string& commands) const {
    return RunProgram({"bash", "-ec",
                       R"(mkdir -p "$0/repo"; cd "$0/repo"; export XDG_CACHE_HOME=$0/cache
           git() { command git -c user.name=test -c user.email=test@example.com -c protocol.file.allow=always "$@"; }
           commit() { git add -A; git commit -q --allow-empty -m "$1"; }
           gate() { "$K" run --against-ref "$1" --build 'sh make' "${@:2}" -- ./bench; }
        )" + commands,
                       folder / ""},
                      {"K=" FAKE_COMMAND, "CASES=" FAKE_CASES, "CUBINS=" CODE_CUBINS});
  }

  TempFolder folder;
};

TEST_F(Commits, GateTheWorkingTreeAndLeaveItAsItWas) {
  EXPECT_THAT(Shell("gate main"), ExitsWith(0, "\"First\"", "3 same"));
  const Exited slower = Shell("echo 150 > us; gate main --out ../r.json");
  EXPECT_THAT(slower, ExitsWith(1, "tuned is 50% slower", "with changes, against"));
  EXPECT_THAT(slower.all(), testing::Not(Says("\"First\""))) << "The build was not kept.";
  EXPECT_THAT(Shell("$K check ../r.json"), ExitsWith(1, "with changes, against"));
  EXPECT_EQ(Shell("git status --short --branch").out, "## main\n M us\n");
}

TEST_F(Commits, AreBuiltInASubfolderWithTheirOwnSubmodulesByTwoGatesAtOnce) {
  ASSERT_THAT(Shell(R"(mkdir ../lib; (cd ../lib; git init -q; echo 100 > us; commit Library)
      mkdir sub; git mv make sub; git submodule -q add ../lib sub/lib; ln -s lib/us sub/us; commit Second
      cd sub/lib; echo 150 > us; commit Slower; cd ..; commit Third; sh make)"),
              ExitsWith(0));
  EXPECT_THAT(
      Shell(
          R"(cd sub; both() { $K run --against-ref HEAD~ --build '[ -e bench ] || sh make' -- ./bench 2>&1; }
                       { both & both & wait; } | grep -c '^FAIL.*50% slower')"),
      ExitsWith(0, "2"));
}

TEST_F(Commits, ThatCannotServeAreInvalidAndSayWhy) {
  EXPECT_THAT(Shell("gate mian"), ExitsWith(2, "no commit 'mian'"));
  EXPECT_THAT(Shell("sh make; $K run --against-ref main -- ./bench"), ExitsWith(2, "Give --build"));
  EXPECT_THAT(Shell("$K run --against-ref main -- $PWD/bench"), ExitsWith(2, "relative path"));
  EXPECT_THAT(
      Shell(
          "echo 'echo no rule; false' > make; commit Broken; git checkout -q good make; gate HEAD"),
      ExitsWith(2, "no rule", "\"Broken\" failed"));
  EXPECT_THAT(Shell("git clone -q --depth 1 \"file://$PWD\" ../shallow; cd ../shallow; gate HEAD~"),
              ExitsWith(2, "--unshallow"));
}

TEST_F(Commits, MustNotLoadTheWorkingTreesLibrary) {
  EXPECT_THAT(
      Shell(R"(echo 'int f() { return 0; }' > f.c; echo 'int f(); int main() { return f(); }' > m.c
      echo 'cc -shared -fPIC f.c -o libf.so; cc m.c -L. -lf -o bench' > make; commit Library
      LD_LIBRARY_PATH=$PWD gate HEAD)"),
      ExitsWith(2, "would load the working tree's", "libf.so"));
}

TEST_F(Commits, MustNotInstallALibraryThatBothSidesLoad) {
  ASSERT_THAT(
      Shell(R"(echo 'int f() { return 0; }' > f.c; echo 'int f(); int main() { return f(); }' > m.c
      mkdir ../lib; L=$(realpath ../lib)
      echo "cc -shared -fPIC f.c -o '$L/libf.so'; cc m.c -L'$L' -Wl,-rpath='$L' -lf -o bench" > make; commit Library)"),
      ExitsWith(0));
  for (int run = 0; run < 2; ++run)
    EXPECT_THAT(Shell("gate HEAD"), ExitsWith(2, "The build writes", "libf.so"));
}

// The Makefile knows nothing of k.h, which holds the time.
class CommitsWithAMakefile : public Commits {
 protected:
  void SetUp() override {
    Commits::SetUp();
    ASSERT_THAT(Shell(R"(mkdir src; printf '*.o\n*.d\nus\nprint\n' >> .gitignore; git rm -q us
      printf '#ifndef US\n#define US "100"\n#endif\n' > src/k.h
      printf '#include "k.h"\nconst char* us = US;\n' > src/k.c
      printf '#include <stdio.h>\nextern const char* us; int main() { puts(us); }\n' > main.c
      printf 'bench: main.o src/k.o; cc $^ -o print; ./print > us; sh make\n' > Makefile
      commit Make)"),
                ExitsWith(0));
    ASSERT_THAT(Gate("true"), ExitsWith(0));
  }

  Exited Gate(const std::string& edit) const {
    return Shell(edit + "; $K run --against-ref HEAD --build make -- ./bench");
  }
};

TEST_F(CommitsWithAMakefile, CannotHideAHeaderBehindAProgramThatItLinksAgain) {
  EXPECT_THAT(Gate("sed -i s/100/150/ src/k.h; echo >> main.c"), ExitsWith(1, "50% slower"));
  EXPECT_THAT(Gate("git checkout -q src/k.h"), ExitsWith(0, "3 same"));
}

TEST_F(CommitsWithAMakefile, CannotHideAFlag) {
  EXPECT_THAT(Gate(R"(make -sB "CFLAGS='-DUS=\"50\"'")"), ExitsWith(0, "3 same"));
  EXPECT_THAT(Gate(R"(touch src/k.d; echo "CFLAGS = '-DUS=\"150\"'" >> Makefile)"),
              ExitsWith(1, "50% slower"));
}

TEST_F(CommitsWithAMakefile, CannotHideAHeaderThatOnlyAnUnreadListNames) {
  EXPECT_THAT(Gate("echo 'src/k.o: src/k.c src/k.h' > src/k.d; sed -i s/100/150/ src/k.h"),
              ExitsWith(1, "50% slower"));
}

TEST_F(CommitsWithAMakefile, CannotHideAHeaderThatKeptAnOldDate) {
  EXPECT_THAT(Gate("sed -i s/100/150/ src/k.h; touch -d yesterday src/k.h"),
              ExitsWith(1, "50% slower"));
}

TEST_F(CommitsWithAMakefile, IsInvalidWhereARuleNeverMakesAnObjectAgain) {
  ASSERT_THAT(Gate("echo 'src/k.o: ; cc -c src/k.c -o $@' >> Makefile; echo .SUFFIXES: >> Makefile;"
                   "echo 'main.o: main.c; cc -c main.c' >> Makefile; rm src/k.o; commit Once"),
              ExitsWith(0));
  EXPECT_THAT(Gate("sed -i s/100/150/ src/k.h"), ExitsWith(2, "'src/k.o' is older than a source"));
}

TEST_F(CommitsWithAMakefile, GetsItsDatesBackAfterAnInterrupt) {
  const std::string before = Shell("stat -c %y main.o").out;
  EXPECT_THAT(Shell(R"(touch ignored.h
      $K code --against-ref HEAD --build '[ -e ignored.h ] || exec make; kill $PPID' bench)"),
              ExitsWith(2, "interrupted"));
  EXPECT_EQ(Shell("stat -c %y main.o").out, before);
}

TEST_F(CommitsWithAMakefile, LeavesWhatIsFreshOrFollowsHeadersOrIsNotItsOwn) {
  const std::string dates = "stat -c %y src/k.o src/vendor.o";
  const std::string before = Shell("echo > src/vendor.o; sleep 0.05; " + dates).out;
  EXPECT_THAT(Gate("touch notes.md"), ExitsWith(0));
  EXPECT_THAT(Gate("touch src/k.d main.c"), ExitsWith(0));
  EXPECT_THAT(Gate("echo broken >> main.c"), ExitsWith(2, "failed"));
  EXPECT_THAT(Gate("git checkout -q main.c; rm src/k.d; touch CMakeCache.txt"), ExitsWith(0));
  EXPECT_EQ(Shell(dates).out, before);
}

TEST_F(Commits, AreInvalidWhereTheBuildWillNotMakeAnOldProgramAgain) {
  EXPECT_THAT(Shell(R"(sh make; touch -d '1 minute ago' bench; touch k.cuh
      $K run --against-ref HEAD --build '[ -e bench ] || sh make' -- ./bench)"),
              ExitsWith(2, "'bench' is older than a source", "make -B"));
  EXPECT_THAT(Shell("gate HEAD"), ExitsWith(0, "kernelgate: pass"));
  EXPECT_THAT(Shell(R"(build='mkdir -p out; cp -n "$CUBINS"16.cubin out || true'; sh -c "$build"
      touch -d '1 minute ago' out/*; $K code --against-ref HEAD --build "$build" out)"),
              ExitsWith(2, "16.cubin' is older than a source"));
}

TEST_F(Commits, OfABranchThatMergedItsTargetAreSearchedToo) {
  EXPECT_THAT(
      Shell(R"(git checkout -qb feature; commit One; echo 150 > us; commit Culprit; commit Three
      git checkout -q main; commit Other; git checkout -q feature; git merge -q --no-edit main; commit Four
      $K bisect main --build 'sh make' -- ./bench)"),
      ExitsWith(1, "\"Culprit\" is the first bad commit"));
}

TEST_F(Commits, AreBisectedIntoAReportWithTheAnnotatedSource) {
  EXPECT_THAT(
      Shell(R"(printf 'load();\nadd();\n' > tuned.cu; echo 150 > us; commit Culprit; commit Last
      FAKE_SOURCE=$PWD/tuned.cu $K bisect good --build 'sh make' --report ../r.html -- ./bench)"),
      ExitsWith(1, "\"Culprit\" is the first bad commit"));
  EXPECT_THAT(ReadFile(folder / "r.html"), Says("load();", "add();"));
}

TEST_F(Commits, ThatCreepAreNotBlamedForALaterLeap) {
  const Exited run =
      Shell(R"(for us in 101 102 103 104 105 150; do echo $us > us; commit "To $us"; done
      $K bisect good --build 'sh make' -- ./bench)");
  EXPECT_THAT(run, ExitsWith(1, "first bad commit", "also bisect from"));
  EXPECT_THAT(run.all(), testing::Not(Says("50% slower")));
}

TEST_F(Commits, NeverRunTheNewCodeOnTheOldSide) {
  EXPECT_THAT(Shell("CPATH=/usr/include:$PWD gate main"), ExitsWith(2, "CPATH names"));
  EXPECT_THAT(Shell("CPATH=$PWD-deps:$PWD/untracked gate main"), ExitsWith(0));
  EXPECT_THAT(
      Shell(
          R"(ln -s repo ../link; cd ../link; $K run --against-ref main --build "sh '$PWD/make'" -- ./bench)"),
      ExitsWith(2, "--build names"));
  EXPECT_THAT(Shell("$K run --against-ref main --build 'sh make' -- ./bench --config=\"$PWD/us\""),
              ExitsWith(2, "relative path"));
  EXPECT_THAT(Shell(R"($K run --against-ref main --build "sh '$PWD/make'" -- ./bench)"),
              ExitsWith(2, "--build names"));
  EXPECT_THAT(Shell("$K run --against-ref main -- python3 \"$PWD/make\""),
              ExitsWith(2, "relative path"));
  EXPECT_THAT(Shell("$K run --against-ref main --build 'ln -sfn /bin build' -- build/true"),
              ExitsWith(2, "leads out"));
  EXPECT_THAT(Shell(R"(sed -i 's/cat us/cat us$V/' make; echo 200 > usD; commit Debug
                       V=D gate main; echo 150 > us; gate main)"),
              ExitsWith(1, "50% slower"));
}

TEST_F(Commits, OfABranchThatLacksAGainAreNotBlamed) {
  EXPECT_THAT(
      Shell(
          R"(echo 150 > us; commit Slow; git branch side; echo 100 > us; commit Gain; git tag -f good
      git checkout -q side; for i in 1 2 3 4; do commit Docs; done; git checkout -q main; git merge -q --no-edit side
      echo 130 > us; commit Culprit; echo 300 > us; commit Worse; $K bisect good --build 'sh make' -- ./bench)"),
      ExitsWith(1, "\"Culprit\" is the first bad commit", "also bisect from"));
}

TEST_F(Commits, ServeMachineCodeTooAndOnlyAFewAreKept) {
  EXPECT_THAT(Shell(R"(for i in $(seq 11); do commit $i
      $K code --against-ref HEAD --build 'cp "$CUBINS"16.cubin k.cubin' k.cubin; done)"),
              ExitsWith(0, "No device code changed"));
  EXPECT_EQ(Shell("ls ../cache/kernelgate/builds | wc -l; git worktree list | wc -l").out,
            "8\n9\n");
}

TEST_F(Commits, AreBisectedForEachRowPastOnesThatDoNotBuild) {
  ASSERT_THAT(
      Shell(
          R"(sed -i 's,Add|,Twin$|Add|,; s,FAKE_T,FAKE_TWINS=1 &,' make; commit Twins; git tag -f good
      commit Docs; commit Tests; cp make ../make; echo false > make; commit Broken
      cp ../make .; commit Mended; echo 150 > us; commit 'Simplify indexing'; commit Typo
      sed -i 's,FAKE_TWINS=1,,' make; commit 'Drop two'; commit Last)"),
      ExitsWith(0));
  EXPECT_THAT(Shell("$K bisect good --build 'sh make' -- ./bench"),
              ExitsWith(1, "\"Simplify indexing\" is the first bad commit, in Tuned",
                        "tuned is 50% slower", "\"Drop two\" is the first bad commit, in Twin"));
  EXPECT_THAT(Shell("$K bisect good HEAD~4 --build 'sh make' -- ./bench").all(),
              Says("nothing to bisect"));
  EXPECT_THAT(Shell("$K bisect HEAD good --build 'sh make' -- ./bench"),
              ExitsWith(2, "no ancestor"));
  EXPECT_THAT(Shell("$K bisect main -- ./bench"), ExitsWith(2, "the same commit"));
  EXPECT_THAT(Shell("git checkout -q HEAD~5; cp ../make .; echo 150 > us; commit Both; $K bisect "
                    "good --build 'sh make' -- ./bench"),
              ExitsWith(1, "It is skipped", "that could be judged", "may also be", "\"Broken\""));
}

}  // namespace
}  // namespace kernelgate::internal
