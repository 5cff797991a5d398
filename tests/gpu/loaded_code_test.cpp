#include "gpu/loaded_code.hpp"

#include <array>

#include "base/files.hpp"
#include "tests/support/matchers.hpp"

namespace kernelgate::internal {
namespace {

class Code : public testing::Test {
 protected:
  void SetUp() override { code.AddModule(ReadFile(CODE_CUBINS "16.cubin")); }

  KernelCode Of(const char* symbol, std::uint32_t correlation = 1, bool in_graph = false) {
    return code.Identify(symbol, correlation, in_graph).code;
  }

  LoadedCode code;
};

TEST_F(Code, LeavesLocalMemoryOpenUnderRecursionOrAlloca) {
  EXPECT_EQ(Of("plain").local_bytes, 0);
  EXPECT_EQ(Of("divides").local_bytes, 0);
  EXPECT_EQ(Of("tuned").local_bytes, 64);
  EXPECT_EQ(Of("recursive").local_bytes, Resources::kUnknown);
  EXPECT_EQ(Of("grows").local_bytes, Resources::kUnknown);
}

TEST_F(Code, ShowsWhichKernelsLaunchWork) {
  EXPECT_TRUE(Of("starter").launches_work);
  EXPECT_FALSE(Of("tuned").launches_work);
}

TEST_F(Code, TellsNamesakesApartByTheirLaunch) {
  EXPECT_FALSE(code.names_mislead());
  code.AddModule(ReadFile(CODE_CUBINS "64.cubin"));
  ASSERT_TRUE(code.names_mislead());
  code.AddLaunch(2, {}, "tuned", 256);
  code.AddLaunch(3, {}, "tuned", 64);
  code.AddLaunch(4, {}, "plain", 0);
  EXPECT_EQ(Of("tuned", 1).local_bytes, 64) << "It was launched before the second module came.";
  EXPECT_EQ(Of("tuned", 2).local_bytes, 256);
  EXPECT_EQ(Of("tuned", 3).local_bytes, 64);
  EXPECT_EQ(code.Identify("stale", 4, false).name, "plain");
  EXPECT_EQ(Of("tuned", 5, true).local_bytes, Resources::kUnknown);
}

TEST_F(Code, DoesNotGuessWhichNamesakeALongForgottenLaunchRan) {
  code.AddModule(ReadFile(CODE_CUBINS "64.cubin"));
  code.AddLaunch(1, {}, "tuned", 256);
  for (std::uint32_t later = 2; later < 300'000; ++later) {
    code.AddKnownLaunch(later, {});
    ASSERT_EQ(Of("tuned", later).local_bytes, 256);
  }
  EXPECT_EQ(Of("tuned", 1).local_bytes, Resources::kUnknown);
}

TEST_F(Code, KnowsAHandleOnlyInItsContextAndUntilItMayBeReused) {
  const std::array<char, 4> things{};
  const LoadedCode::Handle small = {things.data(), &things[2]};
  const LoadedCode::Handle large = {things.data(), &things[3]};
  code.AddModule(ReadFile(CODE_CUBINS "64.cubin"));
  EXPECT_FALSE(code.AddKnownLaunch(1, small));
  code.AddLaunch(1, small, "tuned", 64);
  code.AddLaunch(2, large, "tuned", 256);
  EXPECT_TRUE(code.AddKnownLaunch(4, large));
  EXPECT_TRUE(code.AddKnownLaunch(3, small));
  EXPECT_FALSE(code.AddKnownLaunch(5, {&things[1], small.second}));
  code.ForgetHandles();
  EXPECT_FALSE(code.AddKnownLaunch(6, small));
  EXPECT_EQ(Of("stale", 3).local_bytes, 64);
  EXPECT_EQ(Of("stale", 4).local_bytes, 256);
}

}  // namespace
}  // namespace kernelgate::internal
