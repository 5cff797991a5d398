#include <cublas_v2.h>

#include <iostream>
#include <kernelgate/kernelgate.hpp>
#include <regex>
#include <thread>

#include "formats/result_reader.hpp"
#include "kernels/transpose.hpp"
#include "kernels/vector_add.hpp"
#include "kernels/yardstick.hpp"
#include "tests/device/test_kernels.hpp"
#include "tests/support/on_device.hpp"

namespace kernelgate::internal {
namespace {

using samples::DeviceFloats;

class RealCounters : public WithCounters {
 protected:
  static void Add(const DeviceFloats& data, cudaStream_t stream = nullptr) {
    samples::VectorAdd(data.data(), data.data(), data.data(), data.size(), stream);
  }

  static double Instructions(const Body& body, Options options = {}) {
    return Measure(body, options.Counters({"instructions"})).Value("instructions");
  }

  TempFolder folder;
};

TEST_F(RealCounters, CountTheBodyAloneOnAnyStreamThreadOrGraph) {
  const DeviceFloats data(1 << 20);
  const samples::Stream stream = samples::MakeStream();
  const double once = Instructions([&] { Add(data); });
  EXPECT_GT(once, 5 << 15);
  EXPECT_EQ(Instructions([&] { Add(data); }, Options().Reset([&] { Add(data); }).HotCache()), once);
  const auto twice = [&] {
    Add(data);
    std::thread([&] { Add(data, stream.get()); }).join();
  };
  EXPECT_EQ(Instructions(twice), 2 * once);

  const samples::GraphExec graph = samples::Capture(stream.get(), [&] { Add(data, stream.get()); });
  const Result result =
      Measure([&] { cudaGraphLaunch(graph.get(), stream.get()); }, Options().Counters({"all"}));
  EXPECT_EQ(result.Value("instructions"), once);
  EXPECT_THAT(result.Judge("load_efficiency_pct < 50%").explanation, Says("in a graph"));
}

TEST_F(RealCounters, AreReadForLaunchesThatOverlapInOneStream) {
  const samples::Stream stream = samples::MakeStream();
  const auto body = [&] {
    for (int i = 0; i < 3; ++i) test_kernels::LaunchDependent(stream.get());
  };
  EXPECT_GT(Measure(body, Options().Counters({"compute_pct"})).Value("compute_pct"), 0);
}

TEST_F(RealCounters, HonourTheCacheMode) {
  const DeviceFloats data(1 << 18);
  const auto holds = [&](Options options) {
    const Result result = Measure([&] { Add(data); }, options.Counters({"all"}));
    EXPECT_EQ(result.verdict(), Verdict::kPass) << result;
  };
  holds(Options().Limit("dram_bytes >= 1MiB").Limit("dram__bytes.sum < 2MiB"));
  holds(Options().HotCache().Limit("dram_bytes < 256KiB").Limit("l2_hit_pct > 80%"));
}

TEST_F(RealCounters, TellTheNaiveTransposeFromTheTiled) {
  const DeviceFloats in(1 << 22);
  const DeviceFloats out(in.size());
  const Options gate =
      Options().Limit("load_efficiency_pct >= 90%").Limit("store_efficiency_pct >= 90%");
  EXPECT_THAT(
      Measure([&] { samples::TransposeTiled(in.data(), out.data(), 2048, 2048); }, gate).problems(),
      IsEmpty());
  EXPECT_THAT(
      Measure([&] { samples::TransposeNaive(in.data(), out.data(), 2048, 2048); }, gate).problems(),
      ElementsAre(Says("store_efficiency_pct 12.5%, limit >= 90%")));
}

TEST_F(RealCounters, RecoverFromABodyThatFailsInAPass) {
  int call = 0;
  int timed_calls = 0;
  const auto run = [&](const Body& failure) {
    call = 0;
    const auto body = [&] {
      samples::Empty();
      if (++call > timed_calls) failure();
    };
    return Measure(
        body, Options().WarmUp(Seconds(0)).Samples(3).Counters({timed_calls > 0 ? "all" : "none"}));
  };
  run([] {});
  timed_calls = call;
  EXPECT_THAT(run([] { throw std::logic_error("oops"); }).problems(), ElementsAre(Says("oops")));
  EXPECT_THAT(run(test_kernels::LaunchTooWide).problems(), ElementsAre(Says("failed with")));
  const Result result = run([] {});
  EXPECT_GT(result.Value("instructions"), 0);
  EXPECT_GT(call, timed_calls);
  EXPECT_THAT(result.Judge("load_efficiency_pct < 1%").explanation, Says("No kernel has"));
}

TEST_F(RealCounters, CountALibrarysKernels) {
  const DeviceFloats matrix(1 << 20);
  const DeviceFloats product(matrix.size());
  cublasHandle_t handle = nullptr;
  ASSERT_EQ(cublasCreate(&handle), CUBLAS_STATUS_SUCCESS);
  const samples::Owner<cublasHandle_t, cublasDestroy> owner(handle);
  const float one = 1;
  const auto gemm = [&] {
    cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, 1024, 1024, 1024, &one, matrix.data(), 1024,
                matrix.data(), 1024, &one, product.data(), 1024);
  };
  EXPECT_GE(Instructions(gemm, Options().Counters({"all"})),
            1 << 25);  // 2^30 products, 32 to a warp.
}

TEST_F(RealCounters, SurviveDeviceResetAndAFault) {
  const Exited run = RunProgram(
      {DEVICE_CASES, "--benchmark_filter=First|AfterReset|Fault", "--gpu_limit=instructions > 0"});
  EXPECT_THAT(run, ExitsWith(2, "Rows: 3 pass, 1 invalid", "Fault: A kernel faulted"));
}

TEST_F(RealCounters, StayExactBesideABusyProcess) {
  const auto run = [&] {
    RunProgram({SAMPLES, "--benchmark_filter=VectorAdd/67108864", "--gpu_counters=all",
                "--gpu_out=" + folder / "r.json"});
    return ReadResults({folder / "r.json"}).judged.at(0)->values;
  };
  const Values alone = run();
  const Child other({DEVICE_CASES, "busy"});
  ASSERT_TRUE(other.WaitForOutput("occupied"));
  const Values shared = run();
  EXPECT_EQ(shared.at("instructions"), alone.at("instructions"));
  EXPECT_EQ(shared.at("load_efficiency_pct"), alone.at("load_efficiency_pct"));
  EXPECT_EQ(shared.count("dram_bytes"), 0);
}

TEST_F(RealCounters, NameAnotherReaderOfThem) {
  const Child other({DEVICE_CASES, "counting"});
  ASSERT_TRUE(other.WaitForOutput("occupied"));
  std::vector<std::string> command = {DEVICE_CASES, "--benchmark_filter=First",
                                      "--gpu_allow_idle_processes", "--gpu_counters=all"};
  EXPECT_THAT(RunProgram(command), ExitsWith(0, "Hardware counters cannot be read", "DCGM"));
  command.emplace_back("--gpu_limit=instructions > 0");
  EXPECT_THAT(RunProgram(command), ExitsWith(2, "Cannot judge 'instructions > 0'"));
}

TEST_F(RealCounters, AgreeWithNsightCompute) {
  if (!std::filesystem::exists(NSIGHT_COMPUTE)) GTEST_SKIP() << NSIGHT_COMPUTE;
  const std::string filter = "--benchmark_filter=VectorAdd|Saxpy|Reduction|Transpose|Matmul";
  const Exited peer =
      RunProgram({NSIGHT_COMPUTE, "--clock-control", "none", "--print-units", "base", "--metrics",
                  "dram__bytes.sum,smsp__inst_executed.sum", SAMPLES, filter, "--gpu_trace=off"});
  ASSERT_THAT(RunProgram({SAMPLES, filter, "--gpu_counters=all", "--gpu_out=" + folder / "r.json"}),
              ExitsWith(0));
  const std::regex pattern(
      R"(dram__bytes.sum +byte +([0-9]+)\s+smsp__inst_executed.sum +inst +([0-9]+))");
  const std::string table = std::regex_replace(peer.out, std::regex(","), "");
  std::sregex_iterator kernel(table.begin(), table.end(), pattern);
  const Report report = ReadResults({folder / "r.json"});
  ASSERT_EQ(std::distance(kernel, {}), 9) << peer;
  for (const Judged& row : report.judged) {
    const double bytes = std::stod((*kernel)[1]);
    EXPECT_EQ(row->values.at("instructions"), std::stod((*kernel++)[2])) << row->name;
    std::cout << row->name << ": dram_bytes over Nsight's " << row->values.at("dram_bytes") / bytes
              << '\n';
    if (bytes > 500e6) {
      EXPECT_NEAR(row->values.at("dram_bytes"), bytes, 0.05 * bytes) << row->name;
    }
  }
}

TEST_F(RealCounters, RatesAgreeWithNsightCompute) {
  if (!std::filesystem::exists(NSIGHT_COMPUTE)) GTEST_SKIP() << NSIGHT_COMPUTE;
  const std::string filter = "--benchmark_filter=VectorAdd|Saxpy|Reduction|Transpose|Matmul";
  for (const std::string metric :
       {"dram__bytes.sum.per_second", "sm__throughput.avg.pct_of_peak_sustained_elapsed"}) {
    const Exited peer =
        RunProgram({NSIGHT_COMPUTE, "--clock-control", "none", "--print-units", "base", "--metrics",
                    metric, SAMPLES, filter, "--gpu_trace=off"});
    ASSERT_THAT(
        RunProgram({SAMPLES, filter, "--gpu_counters=" + metric, "--gpu_out=" + folder / "r.json"}),
        ExitsWith(0));
    const std::regex pattern(metric + " +[^ ]+ +([0-9.]+)");
    const std::string table = std::regex_replace(peer.out, std::regex(","), "");
    std::sregex_iterator kernel(table.begin(), table.end(), pattern);
    ASSERT_EQ(std::distance(kernel, {}), 9) << peer;
    for (const Judged& row : ReadResults({folder / "r.json"}).judged) {
      const double ratio = row->values.at(metric) / std::stod((*kernel++)[1]);
      if (row->values.at("gpu_time") < 10e-6) continue;
      std::cout << row->name << ": " << metric << " over Nsight's " << ratio << '\n';
      EXPECT_NEAR(ratio, 1, 0.1) << row->name << ' ' << metric;
    }
  }
}

}  // namespace
}  // namespace kernelgate::internal
