#pragma once

#include "kernelgate/detail/session.hpp"
#include "measure/gpu.hpp"
#include "result/metrics.hpp"
#include "tests/support/matchers.hpp"

namespace kernelgate::internal {

/// Skips without a GPU, or fails where one is required. It creates no CUDA context.
class OnDevice : public testing::Test {
 protected:
  void SetUp() override {
    const std::optional<Failure> obstacle = Session::Get().CheckGpu();
    if (!obstacle) return;
    if (obstacle->verdict() == Verdict::kSkipped) GTEST_SKIP() << obstacle->message;
    FAIL() << obstacle->message;
  }
};

}  // namespace kernelgate::internal
