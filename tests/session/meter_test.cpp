#include <stdexcept>

#include "tests/support/fake_meter.hpp"

namespace kernelgate::internal {
namespace {

using Metering = FakeMeter;

template <typename... Parts>
auto EndsAs(Failure::Kind kind, const Parts&... parts) {
  return testing::ResultOf(
      [](const Measurement& measurement) { return measurement.seen.failure.value(); },
      AllOf(testing::Field(&Failure::kind, kind),
            testing::Field(&Failure::message, Says(parts...))));
}

TEST_F(Metering, LetsSettingsBeatTheCode) {
  settings.samples = 4;
  settings.cache = CacheMode::kCold;
  settings.device = 1;
  const Measurement m = Take(Kernel(5us), Options().Samples(9).HotCache());
  EXPECT_EQ(Value(m, "samples"), 4);
  EXPECT_EQ(Details(m).cache, CacheMode::kCold);
  EXPECT_EQ(gpu.selected, 1);
}

TEST_F(Metering, SkipsWithoutAGpuUnlessOneIsRequired) {
  gpu.absent = "no driver";
  EXPECT_THAT(Take([] { FAIL(); }), EndsAs(Failure::Kind::kNotTraced, "no GPU: no driver"));
  settings.required = true;
  EXPECT_THAT(Take([] { FAIL(); }), EndsAs(Failure::Kind::kInvalid, "no driver", "--gpu_required"));
}

TEST_F(Metering, RefusesBadOptionsEvenWithoutAGpu) {
  gpu.absent = "no driver";
  const Body body = Kernel(5us);
  EXPECT_THAT(Take(body, Options().Limit("gpu_time < 4")),
              EndsAs(Failure::Kind::kInvalid, "Bad limit"));
  EXPECT_THAT(Take(body, Options().Time("span_tme")),
              EndsAs(Failure::Kind::kInvalid, "'span_time'?"));
  EXPECT_THAT(Take(body, Options().Time("kernel_count")),
              EndsAs(Failure::Kind::kInvalid, "is no time"));
  EXPECT_THAT(Take(body, Options().Samples(0)), EndsAs(Failure::Kind::kInvalid, "1 or more"));
  EXPECT_THAT(Take(body, Options().WarmUp(-1s)), EndsAs(Failure::Kind::kInvalid, "not negative"));
  EXPECT_THAT(Take(nullptr), EndsAs(Failure::Kind::kInvalid, "empty function"));
}

TEST_F(Metering, RunsTheBodyOnceWithoutTheTracerWhenTracingIsOff) {
  gpu.tracer_problem = "Another tool holds CUPTI";
  EXPECT_THAT(Take(Kernel(5us)), EndsAs(Failure::Kind::kInvalid, "Another tool"));
  settings.trace = false;
  std::string calls;
  EXPECT_THAT(Take([&] { calls += "body"; }, Options().Reset([&] { calls += "reset "; })),
              EndsAs(Failure::Kind::kNotTraced, "--gpu_trace=off"));
  EXPECT_EQ(calls, "reset body");
}

TEST_F(Metering, NamesEachFailureAndRecovers) {
  EXPECT_THAT(Take([] {}), EndsAs(Failure::Kind::kInvalid, "no GPU work"));
  EXPECT_THAT(Take([] { throw std::logic_error("oops"); }),
              EndsAs(Failure::Kind::kInvalid, "The body threw an exception: oops"));
  EXPECT_THAT(Take(Kernel(5us), Options().Reset([] { throw 1; })),
              EndsAs(Failure::Kind::kInvalid, "Reset threw something"));
  EXPECT_THAT(Take([&] { gpu.failed_call = "The launch failed"; }),
              EndsAs(Failure::Kind::kInvalid, "The launch failed"));
  EXPECT_THAT(Take([&] { gpu.dropped = 3; }), EndsAs(Failure::Kind::kInvalid, "dropped 3 records"));
  EXPECT_NEAR(Micro(Take(Kernel(5us))), 5, kExact);
}

TEST_F(Metering, RefusesABodyThatWorksOnlyOnce) {
  bool first = true;
  EXPECT_THAT(Take([&] {
                if (std::exchange(first, false)) gpu.Launch("kernel", 5us);
              }),
              EndsAs(Failure::Kind::kInvalid, "no GPU work"));
}

TEST_F(Metering, NamesAFaultAndTheKernelsInFlight) {
  const auto body = [&] {
    gpu.Launch("first", 5us);
    gpu.Launch("second", 5us);
    gpu.faulted = true;
    throw std::runtime_error("only a symptom");
  };
  EXPECT_THAT(Take(body),
              EndsAs(Failure::Kind::kFault, "ILLEGAL_ADDRESS", "in flight: first, second"));
  EXPECT_THAT(Take(Kernel(5us)), EndsAs(Failure::Kind::kFault, "before this measurement"));
}

TEST_F(Metering, RefusesASecondOpenMeasurement) {
  Take([&] {
    gpu.Launch("kernel", 1s);
    EXPECT_THAT(Take(Kernel(5us)), EndsAs(Failure::Kind::kInvalid, "Another measurement is open"));
  });
}

}  // namespace
}  // namespace kernelgate::internal
