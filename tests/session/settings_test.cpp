#include "session/settings.hpp"

#include <array>
#include <cstdlib>

#include "base/files.hpp"
#include "formats/result_file.hpp"
#include "tests/support/matchers.hpp"

namespace kernelgate::internal {
namespace {

class Flags : public testing::Test {
 protected:
  void SetUp() override { ClearSettings(); }
  void TearDown() override { ClearSettings(); }

  TempFolder folder;
  std::string limits = folder.Write("l.yaml", "rules: [{match: A, limits: [gpu_time < 1s]}]");
};

TEST_F(Flags, AreTakenOutOfTheCommandLine) {
  std::array<std::string, 4> words = {"program", "--gpu_required", "--own", "--gpu_samples=3"};
  std::array<char*, 5> argv = {words[0].data(), words[1].data(), words[2].data(), words[3].data()};
  int argc = 4;
  EXPECT_THAT(TakeGpuFlags(&argc, argv.data()), ElementsAre("--gpu_required", "--gpu_samples=3"));
  EXPECT_EQ(argc, 2);
  EXPECT_STREQ(argv[1], "--own");
  EXPECT_EQ(argv[2], nullptr);
}

TEST_F(Flags, LeaveExplainingToTheCodeUnlessTheySpeakOfIt) {
  EXPECT_EQ(ParseSettings({"--gpu_required"}).explain, std::nullopt);
  EXPECT_EQ(ParseSettings({"--gpu_explain", "--gpu_required"}).explain, true);
  EXPECT_EQ(ParseSettings({"--gpu_explain", "--gpu_explain=0"}).explain, false);
  EXPECT_THAT(ErrorOf([] { ParseSettings({"--gpu_explain=maybe"}); }), Says("Give 1 or 0"));
}

TEST_F(Flags, SetEverything) {
  const Settings settings = ParseSettings(
      {"--gpu_limit=kernel_count == 1", "--gpu_limits=" + limits, "--gpu_out=" + folder / "r.json",
       "--gpu_cache=hot", "--gpu_warmup=2s", "--gpu_max_time=3s", "--gpu_precision=2%",
       "--gpu_samples=010", "--gpu_device=1", "--gpu_required", "--gpu_trace=off",
       "--gpu_allow_idle_processes"});
  EXPECT_EQ(settings.gate.limits.at(0).text, "kernel_count == 1");
  EXPECT_EQ(settings.gate.rules.all().at(0).match, "A");
  EXPECT_EQ(settings.out, folder / "r.json");
  EXPECT_EQ(settings.cache, CacheMode::kHot);
  EXPECT_EQ(settings.warm_up, Seconds(2));
  EXPECT_EQ(settings.max_time, Seconds(3));
  EXPECT_EQ(settings.precision, 2);
  EXPECT_EQ(settings.samples, 10);
  EXPECT_EQ(settings.device, 1);
  EXPECT_TRUE(settings.required);
  EXPECT_FALSE(settings.trace);
  EXPECT_EQ(settings.idle, IdleProcesses::kAllow);
}

TEST_F(Flags, BeatTheEnvironmentExceptThatLimitsAddUp) {
  setenv("KERNELGATE_SAMPLES", "5", 1);
  setenv("KERNELGATE_REQUIRED", "1", 1);
  setenv("KERNELGATE_LIMIT", "gpu_time < 1s", 1);
  setenv("KERNELGATE_CACHE", "", 1);
  EXPECT_EQ(ParseSettings({}).samples, 5);
  EXPECT_TRUE(ParseSettings({"--gpu_samples=6"}).required);
  const Settings settings = ParseSettings({"--gpu_samples=6", "--gpu_required=false",
                                           "--gpu_limit=gpu_time < 2s", "--gpu_limit=samples > 1"});
  EXPECT_EQ(settings.samples, 6);
  EXPECT_FALSE(settings.required);
  EXPECT_EQ(settings.gate.limits.size(), 3);
}

TEST_F(Flags, NameTheirMistakes) {
  const std::vector<std::pair<std::string, const char*>> cases = {
      {"--gpu_limts=x", "Did you mean '--gpu_limits'?"},
      {"--gpu_limit", "Write --gpu_limit=TEXT"},
      {"--gpu_limits=", "It has no value"},
      {"--gpu_cache=warm", "Choose hot or cold"},
      {"--gpu_warmup=5", "not a duration"},
      {"--gpu_samples=0", "1 or more"},
      {"--gpu_samples=3x", "1 or more"},
      {"--gpu_device=-1", "0 or more"},
      {"--gpu_required=perhaps", "Give 1 or 0"},
      {"--gpu_out=" + folder / "no/r.json", "No such file"},
      {"--gpu_timeline=" + limits, "would overwrite the limits file"},
      {"--gpu_out=" + limits, "would overwrite the limits file"}};
  for (const auto& bad : cases) {
    EXPECT_THAT(ErrorOf([&] {
                  ParseSettings({"--gpu_limits=" + limits, bad.first});
                }),
                Says(bad.second));
  }
  setenv("KERNELGATE_CACHE", "warm", 1);
  EXPECT_THAT(ErrorOf([] { ParseSettings({}); }), Says("KERNELGATE_CACHE=warm: Choose"));
}

TEST_F(Flags, NameTheOutputsToSupersedeEvenBesideAMistakeButNeverALimitsFile) {
  const std::string rules = ReadFile(limits);
  const std::string out = folder.Write("r.json", "{}");
  setenv("KERNELGATE_OUT", out.c_str(), 1);
  SupersedeOutputs(
      FilesNamedBy({"--gpu_cache=warm", "--gpu_timeline=" + limits, "--gpu_limits=" + limits}),
      UnfinishedReport("app"), false);
  EXPECT_THAT(ReadFile(out), Says(R"("verdict":"invalid")", "'app' did not finish"));
  EXPECT_EQ(ReadFile(limits), rules);
}

}  // namespace
}  // namespace kernelgate::internal
