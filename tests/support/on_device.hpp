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

/// Also skips where the machine gives no hardware counters.
class WithCounters : public OnDevice {
 protected:
  // In another process, so that this one holds no context while those of a test run.
  void SetUp() override {
    OnDevice::SetUp();
    if (IsSkipped() || HasFailure()) return;
    static const Exited doctor = RunProgram({KERNELGATE_CLI, "doctor"});
    if (doctor.out.find("warn counters") != std::string::npos) GTEST_SKIP() << doctor.out;
  }
};

}  // namespace kernelgate::internal
