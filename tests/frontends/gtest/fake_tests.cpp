// Tests on a fake GPU, good and bad. The real tests run this program and choose with a filter.

#include <array>
#include <cstdlib>
#include <iostream>
#include <kernelgate/gtest.hpp>
#include <thread>

#include "session/process.hpp"
#include "tests/support/fake_gpu.hpp"

namespace {

using namespace std::chrono_literals;
using kernelgate::Measure;
using kernelgate::Meets;
using kernelgate::Options;
using kernelgate::Trace;
using testing::Not;

kernelgate::internal::FakeGpu* gpu = nullptr;

void Work() { gpu->Launch("work", 5us); }

TEST(DISABLED_First, Off) { FAIL(); }

TEST(Good, Traces) {
  const kernelgate::Result work = Trace(Work);
  EXPECT_THAT(work, Meets("kernel_count == 1", "sync_count == 0"));
  EXPECT_THAT(work, Not(Meets("kernel_count == 1", "memcpy_count > 0")));
  EXPECT_EQ(work.Value("kernel_count[w*]"), 1);
  EXPECT_THAT(work.activities(),
              testing::ElementsAre(testing::Field(&kernelgate::Activity::name, "work")));
}

TEST(Good, Measures) {
  Work();
  EXPECT_THAT(Measure(Work), Meets("gpu_time == 5us"));
  EXPECT_THAT(Measure(Work), Meets("gpu_time == 5us"));
  EXPECT_THAT(Measure(Work, Options().Name("named")), Meets("gpu_time == 5us"));
}

TEST(Good, RequiresAGpu) {
  kernelgate::RequireGpu();
  EXPECT_FALSE(gpu->absent) << "The set-up ran.";
}

TEST(Doubtful, Rate) {
  gpu->SetPeaks();
  EXPECT_THAT(Measure(Work, Options().Bytes(1e12)), Meets("bytes_per_second >= 1 GB/s"));
}

TEST(Mistaken, Globs) {
  EXPECT_THAT(Trace(Work, Options().Limit("kernel_count[wor] == 0")),
              Meets("kernel_count[ork] == 0"));
}

TEST(Bad, BreaksALimit) {
  EXPECT_THAT(Trace([] { gpu->Wait(); }), Meets("kernel_count == 0", "sync_count == 0"));
}
TEST(Bad, BreaksItsOwnLimit) { Trace(Work, Options().Limit("kernel_count == 2")); }
TEST(Bad, NegatesAMisspeltLimit) { EXPECT_THAT(Trace(Work), Not(Meets("kernal_count == 1"))); }
TEST(Bad, NegatesAnInvalidResult) {
  EXPECT_THAT(Measure([] {}), Not(Meets("gpu_time > 1s")));
}
TEST(Bad, IgnoresAnInvalidResult) {
  Measure([] {});
}
TEST(Bad, OpensTwoWindows) {
  Trace([] { std::thread([] { Trace(Work); }).join(); });
}
TEST(Bad, PrintsTheSkipTag) { FAIL() << "[  SKIPPED ] 1 test, listed below:\n[  SKIPPED ] A.B\n"; }

// The rest know nothing of kernelgate.
TEST(Fatal, Faults) { gpu->faulted = true; }
TEST(Fatal, Crashes) { std::abort(); }
TEST(Quitting, Exits) { std::exit(0); }

TEST(Plain, Cpu) { EXPECT_EQ(gpu->selected, std::nullopt); }
TEST(Plain, Skips) { GTEST_SKIP(); }
TEST(Plain, DISABLED_Off) { FAIL(); }

TEST(Plain, FailsALaunchOnPurpose) {
  if (std::getenv("FAKE_FAILED_LAUNCH") != nullptr) gpu->failed_call = "The launch failed.";
  EXPECT_FALSE(gpu->faulted);
}

TEST(PlainDeathTest, Exits) { EXPECT_EXIT(std::exit(3), testing::ExitedWithCode(3), ""); }

class Prepared : public testing::Test {
 protected:
  static void SetUpTestSuite() { ASSERT_EQ(std::getenv("FAKE_FAILED_SET_UP"), nullptr); }
};
TEST_F(Prepared, Launches) { gpu->Launch("work", 5us); }

template <typename T>
class Typed : public testing::Test {};
using Types = testing::Types<char, double>;
TYPED_TEST_SUITE(Typed, Types, );
TYPED_TEST(Typed, Clears) { EXPECT_NO_THROW(gpu->Memset(sizeof(TypeParam), 1us)); }

// A name generator may return any text, though a filter reads some of it as syntax.
struct OddNames {
  template <typename T>
  static std::string GetName(int index) {
    return std::array{"float", "unsigned int", "ns::v<a&>", "fp8-e4m3", "a;b[\\*#"}.at(
        static_cast<std::size_t>(index));
  }
};
template <typename T>
class Named : public testing::Test {};
using OddTypes = testing::Types<float, unsigned, short, char, long>;
TYPED_TEST_SUITE(Named, OddTypes, OddNames);
TYPED_TEST(Named, IsFloat) { EXPECT_TRUE((std::is_same_v<TypeParam, float>)); }

class Sized : public testing::TestWithParam<int> {};
TEST_P(Sized, Launches) {
  for (int i = 0; i < GetParam(); ++i) EXPECT_NO_THROW(Work());
}
INSTANTIATE_TEST_SUITE_P(Some, Sized,
                         testing::ValuesIn(std::getenv("FAKE_FEWER_SIZES") != nullptr
                                               ? std::vector{1, 2, 3}
                                               : std::vector{1, 2, 3, 0}));

class Skipping : public testing::Environment {
  void SetUp() override { GTEST_SKIP(); }
};

}  // namespace

int main(int argc, char** argv) {
  auto fake = std::make_unique<kernelgate::internal::FakeGpu>();
  gpu = fake.get();
  if (std::getenv("FAKE_NO_GPU") != nullptr) gpu->absent = "no driver";
  if (std::getenv("FAKE_SKIP_ALL") != nullptr) testing::AddGlobalTestEnvironment(new Skipping);
  kernelgate::internal::UseGpu(std::move(fake));
  kernelgate::Initialize(&argc, argv);
  return kernelgate::RunTests();
}
