#include "base/files.hpp"
#include "code/cuda_tools.hpp"
#include "command/code_causes.hpp"
#include "gate/code_changes.hpp"
#include "tests/support/matchers.hpp"

namespace kernelgate::internal {
namespace {

class CodeGate : public testing::Test {
 protected:
  void SetUp() override {
    try {
      FindCudaTool("cuobjdump");
      FindCudaTool("nvdisasm");
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
  }

  // In its commands, $K is kernelgate, and $OLD and $NEW are objects for sm_80 and sm_90.
  Exited Shell(const std::string& commands) const {
    using std::string_literals::operator""s;
    return RunProgram({"bash", "-ec", "cd \"$0\"; " + commands, folder / ""},
                      {"K="s + KERNELGATE_CLI, "OLD="s + CODE_OBJECTS + "/old.o",
                       "NEW="s + CODE_OBJECTS + "/new.o", "NVCC="s + CUDA_COMPILER,
                       "SOURCE="s + SOURCE_DIR + "/tests/code/kernels.cu"});
  }

  TempFolder folder;
};

TEST_F(CodeGate, ReportsEachFlawInItsKernelAndFailsASpillAndADouble) {
  const Exited run = Shell("$K code --arch sm_90 --against $OLD $NEW --report r.md --out r.json");
  EXPECT_THAT(run, ExitsWith(1, "FAIL    spill/sm_90: local memory 256 B, was 0 B, at kernels.cu:",
                             "FAIL    precise/sm_90: fp64 instructions 3, was 0, at kernels.cu:",
                             "CHANGED wide/sm_90", "128-bit loads 0, was 1",
                             "32-bit loads 4, was 0, at kernels.cu:", "CHANGED aliased/sm_90",
                             "read-only loads 0, was 2",
                             "Compared for sm_90: 2 changed, 2 regressed, 2 same"));
  EXPECT_THAT(ReadFile(folder / "r.md"),
              Says("**fail** ` spill/sm_90 `", "kernel_local_bytes 256 B"));
  EXPECT_THAT(Shell("$K check r.json --accept 'spill*'"),
              ExitsWith(1, "1 accepted", "1 regressed"));
  EXPECT_THAT(Shell("$K code --against $OLD $NEW --accept spill --accept 'precise/*'"),
              ExitsWith(0, "4 accepted"));
  EXPECT_THAT(Shell("$K code --against $NEW $OLD"), ExitsWith(0, "8 changed"));
}

TEST_F(CodeGate, SeesNoChangeInAnotherFolderOrContainerOrWithoutLines) {
  EXPECT_THAT(Shell("cp $SOURCE other.cu; $NVCC -arch=sm_90 -fatbin other.cu; "
                    "$K code --arch 90 --against $OLD other.fatbin"),
              ExitsWith(0, "No device code changed for sm_90."));
  EXPECT_THAT(Shell("$K code --against $OLD other.fatbin"),
              ExitsWith(0, "kernelgate: unsure", "Only the old side has sm_80"));
  EXPECT_THAT(
      Shell("$NVCC -arch=sm_80 -ptx other.cu; $K code --arch sm_80 --against other.ptx $NEW"),
      ExitsWith(1, "2 regressed"));
  EXPECT_THAT(Shell("$K code --against other.ptx other.fatbin"), ExitsWith(2, "not compared"));
}

TEST_F(CodeGate, LosesNoKernelOfSourcesThatShareAName) {
  EXPECT_THAT(Shell("mkdir a b; cp $OLD a/k.o; cp $NEW b/k.o; ar qc both.a b/k.o a/k.o; "
                    "$K code --arch sm_90 --limit 'kernel_local_bytes == 0' both.a"),
              ExitsWith(1, "kernel_local_bytes 256 B", "at kernels.cu:", "9 pass, 1 fail"));
  EXPECT_THAT(Shell("rm both.a; echo notes > a/notes; $K code --arch sm_90 ."),
              ExitsWith(0, "Registers", "hidden/sm_90", "10 pass"));
}

TEST_F(CodeGate, FollowsCallsOnceTheyAreLinked) {
  EXPECT_THAT(
      Shell("mkdir old new; $NVCC -arch=sm_90 -dc -o old/k.o $SOURCE; "
            "$NVCC -arch=sm_90 -dc -o new/k.o -DCHANGED $SOURCE; $K code --against old new"),
      ExitsWith(2, "precise in", "not device-linked"));
  EXPECT_THAT(Shell("echo 'int main() {}' > main.cpp; for side in old new; do $NVCC -arch=sm_90 -o "
                    "$side/app $side/k.o main.cpp; done; "
                    "$K code --against old new"),
              ExitsWith(1, "FAIL    precise/sm_90: fp64"));
}

TEST_F(CodeGate, HoldsNewInstancesToThoseThatTheyReplace) {
  folder.Write("k.cu", R"(template <int N> __global__ void tile(float* data, int pick) {
                            volatile float table[N > 2 ? 64 : 16];
                            for (int i = 0; i < pick; ++i) table[i] = data[i];
                            *data = table[pick / N];
                          }
                          template __global__ void tile<FIRST>(float*, int);
                          template __global__ void tile<FIRST + 1>(float*, int);)");
  ASSERT_THAT(Shell("for n in 1 3; do $NVCC -arch=sm_90 -cubin -DFIRST=$n -o $n.cubin k.cu; done"),
              ExitsWith(0));
  EXPECT_THAT(Shell("$K code --against 1.cubin 3.cubin"),
              ExitsWith(1, "tile<4>/sm_90: local memory 256 B, was 64 B"));
  EXPECT_THAT(Shell("$K code --against 3.cubin 1.cubin"), ExitsWith(0, "2 new"));
}

TEST_F(CodeGate, TellsVariantsOfOneNameApartByFileAndHoldsANewOneToTheRest) {
  folder.Write("k.cu", R"(__global__ void variant(float* data, int pick) {
                            volatile float table[SIZE];
                            for (int i = 0; i < pick; ++i) table[i] = data[i];
                            *data = table[pick] * FACTOR;
                          })");
  ASSERT_THAT(
      Shell(
          R"(mkdir old swapped warm; make() { $NVCC -arch=sm_90 -cubin -o $1.cubin -DSIZE=$2 -DFACTOR=$3 k.cu; }
                       make old/a 16 2.f; make old/b 64 2.f; make swapped/a 32 2.f; make swapped/b 8 2.f
                       cp old/* warm; make warm/c 16 0.1)"),
      ExitsWith(0));
  EXPECT_THAT(Shell("$K code --against old swapped"),
              ExitsWith(1, "local memory 128 B, was 64 B", "in a.cubin", "1 regressed"));
  EXPECT_THAT(Shell("$K code --against old warm"),
              ExitsWith(1, "fp64 instructions 3, was 0", "in c.cubin", "1 regressed, 2 same"));
  EXPECT_THAT(Shell("$K code old --out old.json; $K code swapped --out new.json; "
                    "$K compare old.json new.json"),
              ExitsWith(1, "local memory 128 B, was 64 B"));
  // One of two files with equal code grows, and then one grows to equal a third.
  EXPECT_THAT(
      Shell("cp old/a.cubin old/twin.cubin; cp -r old new; cp swapped/a.cubin new/twin.cubin; "
            "$K code --against old new"),
      ExitsWith(1, "local memory 128 B, was 64 B", "in twin.cubin", "1 regressed, 2 same"));
  EXPECT_THAT(Shell("cp old/b.cubin new/twin.cubin; $K code --against old new"),
              ExitsWith(1, "local memory 256 B, was 64 B", "1 regressed, 1 same"));
}

TEST_F(CodeGate, ComparesTheFramesOfAKernelThatRecurses) {
  folder.Write("k.cu", R"(__device__ __noinline__ float walk(float* data, int depth) {
                            volatile float table[SIZE];
                            for (int i = 0; i < depth; ++i) table[i] = data[i];
                            return depth < 2 ? table[0] : walk(data, depth - 1) * walk(data + 1, depth - 2) + table[depth];
                          }
                          __global__ void tree(float* data, int depth) { *data = walk(data, depth); })");
  for (const std::string flags : {"-cubin", "-rdc=true -dlink -cubin"}) {
    ASSERT_THAT(Shell("for n in 16 256; do $NVCC -arch=sm_90 -DSIZE=$n -o $n.cubin k.cu " + flags +
                      "; done"),
                ExitsWith(0));
    EXPECT_THAT(Shell("$K code --against 16.cubin 256.cubin"),
                ExitsWith(1, "tree/sm_90: local memory at one level of recursion 1"));
    EXPECT_THAT(Shell("$K code --against 256.cubin 16.cubin"), ExitsWith(0, "1 changed"));
  }
}

TEST_F(CodeGate, GivesTheCompilersOwnRoutinesNoLine) {
  folder.Write("k.cu", R"(__global__ void power(float* data) {
                            data[0] = pow(static_cast<double>(data[1]), data[2]);
                            data[3] = 0;
                          })");
  const Exited run =
      Shell("$NVCC -arch=sm_90 -cubin -lineinfo k.cu; $K code --limit 'code_fp64 == 0' k.cubin");
  EXPECT_THAT(run, ExitsWith(1, "at k.cu:2\n"));
}

TEST_F(CodeGate, KeepsABaselineAndFollowsRules) {
  EXPECT_THAT(
      Shell("cp $OLD k.o; $K code --baseline b --update-baseline k.o; $K code --baseline b k.o"),
      ExitsWith(0, "No device code changed for sm_80, sm_90."));
  EXPECT_THAT(Shell("cp $NEW k.o; $K code --baseline b k.o"), ExitsWith(1, "4 regressed"));
  EXPECT_THAT(Shell("$K code k.o --out new.json; $K compare b new.json"),
              ExitsWith(1, "4 regressed"));
  folder.Write("l.yaml", "rules: [{match: '*', ignore: [kernel_local_bytes, code_fp64]}]");
  EXPECT_THAT(Shell("$K code --baseline b --limits l.yaml k.o"), ExitsWith(0, "8 changed"));
  EXPECT_THAT(Shell("$K code --against $NEW --limit 'code_fp64 == 0' k.o"),
              ExitsWith(1, "10 pass, 2 fail"));
  EXPECT_THAT(Shell("$K code --baseline b $NEW"), ExitsWith(2, "no machine code of new.o"));
  EXPECT_THAT(Shell("$K code --limit 'kernel_count == 0' k.o"),
              ExitsWith(2, "Machine code has only"));
}

TEST_F(CodeGate, NeverPassesWhatItCannotRead) {
  EXPECT_THAT(Shell("$K code /bin/sh"), ExitsWith(2, "no device code"));
  EXPECT_THAT(Shell("$K code --against /bin/sh $NEW"), ExitsWith(2, "no device code"));
  EXPECT_THAT(Shell("$K code nothing.so"), ExitsWith(2, "nothing.so"));
  EXPECT_THAT(Shell("cp $OLD .; head -c 9000 $NEW > cut.o; $K code ."),
              ExitsWith(2, "cut.o' is cut off"));
  EXPECT_THAT(Shell("$K code --arch sm_75 $NEW"), ExitsWith(2, "no kernel for sm_75"));
  EXPECT_THAT(Shell("$K code --arch sm_91 $NEW"), ExitsWith(2, "sm_91"));
  EXPECT_THAT(Shell("$K code --arch hopper $NEW"), ExitsWith(2, "no architecture"));
  EXPECT_THAT(Shell("PATH=/none CUDA_PATH=/none $K code $NEW"),
              ExitsWith(2, "pip install nvidia-cuda-cuobjdump"));
}

TEST_F(CodeGate, ExplainsARunAndListsWhatNoRowRan) {
  // The fake benchmarks get the objects' code as a section.
  const std::string run = "FAKE_TUNED_US=100 " FAKE_COMMAND
                          " run --against old/bench $FLAGS -- new/bench --benchmark_filter=Tuned";
  ASSERT_THAT(
      Shell("for side in old new; do mkdir $side; objcopy -O binary -j .nv_fatbin " CODE_OBJECTS
            "/$side.o code; objcopy --add-section .nv_fatbin=code " FAKE_CASES
            " $side/bench; done"),
      ExitsWith(0));
  EXPECT_THAT(Shell(run),
              ExitsWith(0, "kernelgate: unsure",
                        "UNSURE  spill changed, but no row ran it: local memory 256 B"));
  EXPECT_THAT(Shell("PATH=/usr/bin:/bin; export CUDA_PATH=/none; ! which cuobjdump || exit 0; " +
                    run + " 2>&1 | grep 'machine code was not compared'"),
              ExitsWith(0));
  EXPECT_THAT(Shell("FLAGS=--accept=*; set -f; " + run), ExitsWith(0, "kernelgate: pass"));
}

TEST_F(CodeGate, TellsWhetherASlowerKernelsCodeChanged) {
  ObservationData seen;
  seen.gpu.emplace().device.compute_capability = "9.0";
  Report report;
  report.judged.push_back({Observation(seen)});
  std::vector<Cause>& causes = report.changes.emplace_back(Change::Kind::kRegressed).causes;
  causes = {{"", "", {}, 1, "wide(float*, float const*)"}, {"", "", {}, 1, "tuned"}};
  AddCodeCauses({CODE_OBJECTS "/old.o"}, {CODE_OBJECTS "/new.o"}, {}, Notice::Level::kUnsure,
                report);
  EXPECT_THAT(causes[0].details, ElementsAre(Says("code changed", "128-bit loads 0, was 1")));
  EXPECT_THAT(causes[1].details, ElementsAre(Says("the same", "launch")));
}

TEST_F(CodeGate, IsACTestTest) {
  folder.Write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.25)
      project(user NONE)
      enable_testing()
      add_executable(kernelgate::cli IMPORTED)
      set_target_properties(kernelgate::cli PROPERTIES IMPORTED_LOCATION $ENV{K})
      add_library(mine STATIC IMPORTED)
      set_target_properties(mine PROPERTIES IMPORTED_LOCATION $ENV{NEW})
      include()" SOURCE_DIR R"(/ctest/Functions.cmake)
      kernelgate_add_code_test(NAME no_spills TARGET mine LIMIT "kernel_local_bytes == 0")
      kernelgate_add_code_test(NAME small TARGET mine ARCH sm_90 LIMIT "code_bytes < 1MiB"))");
  EXPECT_THAT(Shell(CMAKE " -GNinja -B build; " CTEST " --test-dir build"),
              ExitsWith(8, "1 tests failed out of 2", "no_spills (Failed)"));
}

TEST(CodePairs, SurviveNewParametersAndTemplateArgumentsButKeepOverloadsApart) {
  const auto kernels = [](const std::vector<std::string>& signatures) {
    std::vector<MachineCode> made;
    for (const std::string& signature : signatures) made.emplace_back().signature = signature;
    return made;
  };
  std::vector<int> partners;
  for (const CodePair& pair : PairCode(
           kernels({"f(int)", "f(float)", "g(int)", "void t<2>()", "void u<1>()", "void u<2>()"}),
           kernels({"f(float)", "f(int)", "g(int, int)", "void t<3>()", "void u<3>()"}))) {
    if (pair.after) partners.push_back(pair.before ? static_cast<int>(*pair.before) : -1);
  }
  EXPECT_THAT(partners, ElementsAre(1, 0, 2, 3, -1));
}

}  // namespace
}  // namespace kernelgate::internal
