#include <kernelgate/gtest.hpp>

#if defined(PARENT_HAS_FRAMEWORKS) && !defined(FROM_THE_PARENT)
#error "kernelgate brought a GoogleTest of its own."
#endif

__global__ void nothing() {}

TEST(Consumer, Traces) {
  EXPECT_THAT(kernelgate::Trace([] { nothing<<<1, 1>>>(); }),
              kernelgate::Meets("kernel_count == 1"));
}

TEST(Consumer, CallsTheLibraryWithoutAGpu) {
  EXPECT_EQ(kernelgate::ExitCode(kernelgate::Verdict::kSkipped), 77);
}
