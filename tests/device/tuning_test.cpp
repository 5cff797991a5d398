#include <cublas_v2.h>

#include <kernelgate/kernelgate.hpp>
#include <map>
#include <sstream>

#include "kernels/gallery.hpp"
#include "kernels/transpose.hpp"
#include "kernels/yardstick.hpp"
#include "tests/support/on_device.hpp"

namespace kernelgate::internal {
namespace {

using samples::DeviceFloats;
using namespace std::chrono_literals;

class RealExplanation : public WithCounters {
 protected:
  static std::string Explained(const Body& body) {
    std::ostringstream out;
    out << Measure(body, Options().Explain());
    return Exited{0, out.str(), ""}.all();
  }
};

TEST_F(RealExplanation, PutsEachFlawOfTheGalleryFirstAndLosesItWithTheCure) {
  const DeviceFloats in = samples::ExhibitInput();
  const DeviceFloats out(in.size());
  for (const samples::Exhibit& exhibit : samples::Gallery()) {
    const std::string flaw = std::string(". ") + exhibit.flaw + ":";
    EXPECT_THAT(Explained([&] { exhibit.flawed(in.data(), out.data()); }), Says("1" + flaw));
    EXPECT_THAT(Explained([&] { exhibit.cured(in.data(), out.data()); }),
                AllOf(Says("bound by"), Not(HasSubstr(flaw))));
  }
}

TEST_F(RealExplanation, NamesTheLineOfEachFlawOfTheGalleryFirst) {
  const std::map<std::string, std::string> lines = {
      {"Uncoalesced", "out[at] = 2 * __ldg(in + at);"},
      {"BankConflicts", "= tile[x][y + threadIdx.y];"},
      {"Latency", "out[i] = in[i];"},
      {"RepeatedLoads", "sum += in[(i + row * kSide)"},
      {"Spills", "counts[eighth] += 1;"},
      {"Atomics", "atomicAdd(total, in[i]);"},
      {"DoublePrecision", "x * Constant(0.99)"},
      {"SlowPipe", "__expf(rate * static_cast<float>(step))"},
      {"Divergence", "x = x * 0.99F + 0.1F;"}};
  const DeviceFloats in = samples::ExhibitInput();
  const DeviceFloats out(in.size());
  for (const samples::Exhibit& exhibit : samples::Gallery()) {
    if (lines.count(exhibit.name) == 0) continue;
    const std::string text = Explained([&] { exhibit.flawed(in.data(), out.data()); });
    const std::size_t first = text.find("% of its time: ");
    ASSERT_NE(first, std::string::npos) << text;
    EXPECT_THAT(text.substr(first, text.find("gallery_", first) - first),
                Says(lines.at(exhibit.name)))
        << text;
    EXPECT_THAT(text, Says(", at gallery_", " waves, from "));
  }
}

TEST_F(RealExplanation, GivesACopyAndCublasTheirBoundAndNoAdvice) {
  constexpr int kSide = 4096;
  const DeviceFloats in = samples::ExhibitInput();
  const DeviceFloats out(in.size());
  const auto only = [](const char* bound) { return AllOf(Says(bound), Not(HasSubstr(" 1. "))); };
  EXPECT_THAT(
      Explained([&] { cudaMemcpyAsync(out.data(), in.data(), in.bytes(), cudaMemcpyDefault); }),
      only("bound by memory"));
  cublasHandle_t handle = nullptr;
  ASSERT_EQ(cublasCreate(&handle), CUBLAS_STATUS_SUCCESS);
  const samples::Owner<cublasHandle_t, cublasDestroy> owner(handle);
  const float one = 1;
  const auto gemm = [&] {
    cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, kSide, kSide, kSide, &one, in.data(), kSide,
                in.data(), kSide, &one, out.data(), kSide);
  };
  EXPECT_THAT(Explained(gemm), only("bound by arithmetic"));
}

TEST_F(RealExplanation, TellsKernelsApartAmongCopiesAndMemsets) {
  const DeviceFloats in(1 << 22);
  const DeviceFloats out(in.size());
  const auto body = [&] {
    cudaMemsetAsync(out.data(), 0, out.bytes());
    samples::TransposeNaive(in.data(), out.data(), 2048, 2048);
    cudaMemcpyAsync(out.data(), in.data(), in.bytes(), cudaMemcpyDefault);
    samples::TransposeTiled(in.data(), out.data(), 2048, 2048);
  };
  const Result result = Measure(body, Options().Explain().Counters({"store_efficiency_pct"}));
  EXPECT_EQ(result.Value("store_efficiency_pct[*naive*]"), 12.5) << result;
  EXPECT_EQ(result.Value("store_efficiency_pct[*tiled*]"), 100) << result;
}

using RealTuning = OnDevice;

TEST_F(RealTuning, EachCureGivesTheOutputOfItsFlawedKernel) {
  const DeviceFloats in = samples::ExhibitInput();
  const DeviceFloats out(in.size());
  for (const samples::Exhibit& exhibit : samples::Gallery()) {
    const DeviceFloats expected(in.size());
    exhibit.flawed(in.data(), expected.data());
    const Result result =
        Measure([&] { exhibit.cured(in.data(), out.data()); },
                Options()
                    .Reset([&] { cudaMemsetAsync(out.data(), 0, out.bytes()); })
                    .Verify([&] { return samples::AreClose(out.data(), expected.data()); })
                    .Versus("flawed", [&] { exhibit.flawed(in.data(), out.data()); })
                    .Limit("speedup > 1.1")
                    .Limit("memcpy_count == 0"));
    EXPECT_EQ(result.verdict(), Verdict::kPass) << exhibit.name << result;
  }
}

TEST_F(RealTuning, AKernelThatSkipsItsLastTileFailsThoughItsRivalFillsItIn) {
  const DeviceFloats in = samples::ExhibitInput();
  const DeviceFloats out(in.size());
  const auto copy = [&](std::size_t bytes) {
    return [&, bytes] { cudaMemcpyAsync(out.data(), in.data(), bytes, cudaMemcpyDefault); };
  };
  const Result result =
      Measure(copy(in.bytes() - 128), Options().Versus("whole", copy(in.bytes())).Verify([&] {
        return samples::AreClose(out.data(), in.data());
      }));
  EXPECT_EQ(result.verdict(), Verdict::kFail) << result;
}

TEST_F(RealTuning, SpeedupIsTheRatioOfKnownLengths) {
  const Result result =
      Measure([] { samples::Spin(100us); }, Options().Versus("long", [] { samples::Spin(300us); }));
  EXPECT_NEAR(result.Value("speedup"), 3, 0.03) << result;
}

}  // namespace
}  // namespace kernelgate::internal
