#include "base/files.hpp"
#include "tests/support/matchers.hpp"

namespace kernelgate::internal {
namespace {

TEST(Standalone, ObeysTheEnvironmentAndWritesItsResultAtExit) {
  const TempFolder folder;
  EXPECT_THAT(RunProgram({STANDALONE}), ExitsWith(0, "Sort: 5 us", "kernels: 1"));
  EXPECT_THAT(RunProgram({STANDALONE}, {"KERNELGATE_LIMIT=gpu_time < 4us",
                                        "KERNELGATE_OUT=" + folder / "r.json"}),
              ExitsWith(1, "gpu_time 5 us, limit < 4 us (+25%)", "kernels: 1"));
  EXPECT_THAT(ReadFile(folder / "r.json"), Says(R"("name":"Sort")", R"("verdict":"fail")"));
}

TEST(Standalone, GivesNoValueWhereNothingWasMeasured) {
  EXPECT_THAT(RunProgram({STANDALONE}, {"KERNELGATE_CACHE=warm"}),
              ExitsWith(2, "Value threw: KERNELGATE_CACHE=warm"));
  EXPECT_THAT(RunProgram({STANDALONE}, {"KERNELGATE_TRACE=off"}),
              ExitsWith(77, "Value threw: The body ran once"));
}

}  // namespace
}  // namespace kernelgate::internal
