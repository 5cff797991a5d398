#pragma once

#include "session/harness.hpp"
#include "tests/support/matchers.hpp"

namespace kernelgate::internal {

/// Skips without a GPU, or fails where one is required. It creates no CUDA context.
class OnDevice : public testing::Test {
 protected:
  void SetUp() override {
    const std::optional<Measurement> obstacle = Harness::Get().meter().Obstacle();
    if (!obstacle) return;
    if (obstacle->outcome == Outcome::kSkipped) GTEST_SKIP() << obstacle->reason;
    FAIL() << obstacle->reason;
  }
};

}  // namespace kernelgate::internal
