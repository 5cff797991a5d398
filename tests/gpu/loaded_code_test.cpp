#include "gpu/loaded_code.hpp"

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
  code.AddLaunch(2, "tuned", 256);
  code.AddLaunch(3, "tuned", 64);
  code.AddLaunch(4, "plain", 0);
  EXPECT_EQ(Of("tuned", 1).local_bytes, 64) << "It was launched before the second module came.";
  EXPECT_EQ(Of("tuned", 2).local_bytes, 256);
  EXPECT_EQ(Of("tuned", 3).local_bytes, 64);
  EXPECT_EQ(code.Identify("stale", 4, false).name, "plain");
  EXPECT_EQ(Of("tuned", 5, true).local_bytes, Resources::kUnknown);
}

}  // namespace
}  // namespace kernelgate::internal
