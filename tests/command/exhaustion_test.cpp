// Every lack of memory or disk ends in exit code 2, with its cause.

#include "tests/support/matchers.hpp"

namespace kernelgate::internal {
namespace {

class Exhaustion : public testing::Test {
 protected:
  static Exited Under(const std::string& shell, std::vector<std::string> command) {
    command.insert(command.begin(), {"bash", "-c", shell, "bash"});
    return RunProgram(command);
  }

  // No file can grow past 1 KiB. The output goes through a pipe, which is spared.
  static Exited OnASmallDisk(const std::vector<std::string>& command) {
    return Under(R"(set -o pipefail; (ulimit -f 1; exec "$@") 2>&1 | cat)", command);
  }

  TempFolder folder;
};

TEST_F(Exhaustion, OfTheDiskAsTheLastRowIsWritten) {
  EXPECT_THAT(OnASmallDisk({FAKE_COMMAND, "run", "--", FAKE_TESTS, "--gtest_filter=Good.Traces"}),
              ExitsWith(2, "Set TMPDIR"));
  EXPECT_THAT(OnASmallDisk({FAKE_COMMAND, "run", "--", FAKE_CASES, "--benchmark_filter=Last"}),
              ExitsWith(2, "Set TMPDIR"));
}

TEST_F(Exhaustion, OfTheDiskUnderAnyOutput) {
  for (const std::string flag : {"--gpu_out", "--gpu_timeline", "--benchmark_out"})
    EXPECT_THAT(RunProgram({FAKE_CASES, "--benchmark_filter=Last", flag + "=/dev/full"}),
                ExitsWith(2, "No space left"))
        << flag;
  EXPECT_THAT(RunProgram({FAKE_TESTS, "--gtest_filter=Good.*", "--gpu_out=/dev/full"}),
              ExitsWith(2, "No space left"));
  EXPECT_THAT(RunProgram({STANDALONE}, {"KERNELGATE_OUT=/dev/full"}),
              ExitsWith(2, "No space left"));
  EXPECT_THAT(Under(R"("$@" >/dev/full)",
                    {FAKE_CASES, "--benchmark_filter=Last", "--benchmark_format=json"}),
              ExitsWith(2, "Standard output"));
  const std::string result = SOURCE_DIR "/tests/io/format1/result.json";
  EXPECT_THAT(OnASmallDisk({KERNELGATE_CLI, "check", result, "--report", folder / "r.html"}),
              ExitsWith(2, "File too large"));
  EXPECT_TRUE(std::filesystem::is_empty(folder / ""));
}

TEST_F(Exhaustion, OfMemory) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "AddressSanitizer cannot start under a limit on memory.";
#endif
  std::string text = R"({"benchmarks": [0)";
  for (int i = 0; i < 8'000'000; ++i) text += ",0";
  EXPECT_THAT(Under(R"(ulimit -v 100000; "$@")",
                    {KERNELGATE_CLI, "check", folder.Write("r.json", text + "]}")}),
              ExitsWith(2, "Memory ran out"));
}

}  // namespace
}  // namespace kernelgate::internal
