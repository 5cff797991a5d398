#pragma once

#include <memory>

#include "gpu/cupti.hpp"
#include "tests/support/matchers.hpp"

namespace kernelgate::internal {

/// Loads the real CUPTI. Skips where that one needs a driver, and there is none.
class WithCupti : public testing::Test {
 protected:
  void SetUp() override {
    const std::string problem = ErrorOf([&] { cupti = std::make_unique<Cupti>(Cupti::Load()); });
    if (cupti) return;
    ASSERT_THAT(problem, Says("without NVIDIA's driver"));
    GTEST_SKIP() << problem;
  }

  std::unique_ptr<Cupti> cupti;
};

}  // namespace kernelgate::internal
