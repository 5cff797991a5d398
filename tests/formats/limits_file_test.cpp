#include "formats/limits_file.hpp"

#include "base/files.hpp"
#include "tests/support/matchers.hpp"

namespace kernelgate::internal {
namespace {

TEST(LimitsFile, ReadsEveryKey) {
  const std::vector<Rule> rules = ParseRules(R"(
rules:
  - match: "VectorAdd/*"
    gpu: "*H100*"
    tolerance: 5%
    compare: [host_time]
    limits: &shared
      - gpu_time <= 400us
      - kernel_count[*add*] == 1
  - {match: Other, limits: *shared}
)",
                                             "limits.yaml");
  ASSERT_EQ(rules.size(), 2);
  EXPECT_EQ(rules[0].match, "VectorAdd/*");
  EXPECT_EQ(rules[0].gpu, "*H100*");
  EXPECT_EQ(rules[0].tolerance.value().value, 5);
  EXPECT_EQ(rules[0].compare.at(0).text(), "host_time");
  EXPECT_EQ(rules[1].gpu, "*");
  EXPECT_EQ(rules[1].limits.at(1).metric.text(), "kernel_count[*add*]");
}

TEST(LimitsFile, ReadsAByteOrderMarkAndCrLf) {
  const std::vector<Rule> rules = ParseRules(
      "\xEF\xBB\xBFrules:\r\n  - match: A\r\n    limits:\r\n      - gpu_time < 4us\r\n", "f");
  EXPECT_EQ(rules.at(0).match, "A");
  EXPECT_EQ(rules.at(0).limits.at(0).text, "gpu_time < 4us");
}

TEST(LimitsFile, NamesTheLineOfEachMistake) {
  const std::string rule = "rules:\n  - match: A\n";
  const std::string whole = rule + "    limits: [gpu_time < 4us]\n";
  const std::vector<std::pair<std::string, const char*>> cases = {
      {"", "f:1: There is nothing in it"},
      {"- match: A\n", "f:1: The file must start with 'rules:'"},
      {"# comment\nrule: []\n", "f:2: Unknown key 'rule'. Did you mean 'rules'?"},
      {"rules:\n", "f:1: 'rules' must be a list"},
      {"rules:\n  - A\n", "f:2: A rule must be a map"},
      {whole + "rules: []\n", "f:4: The key 'rules' is repeated"},
      {whole + "    limits: []\n", "f:4: The key 'limits' is repeated"},
      {rule + "    limit: []\n", "f:3: Unknown key 'limit'. Did you mean 'limits'?"},
      {rule + "    limits: gpu_time <= 4us\n", "f:3: 'limits' must be a list"},
      {rule + "    limits:\n      - gpu_time: 4us\n", "f:4: A limit must be text"},
      {rule + "    limits:\n      - gpu_time <= 4\n", "f:4: Bad limit 'gpu_time <= 4'"},
      {rule + "    tolerance: 5\n", "f:3: '5' is not a tolerance"},
      {rule + "    gpu: [A, B]\n", "f:3: 'gpu' must be text"},
      {rule, "f:2: The rule demands nothing"},
      {"rules:\n  - limits: [gpu_time < 4us]\n", "f:2: The rule has no 'match'"},
      {"rules:\n  - match: *\n", "f:2: This is not valid YAML"},
      {",", "f:1: This is not valid YAML"},
      {std::string(5000, '['), "f:1: This is not valid YAML"},
      {whole + "---\n" + whole, "f:5: A second YAML document"}};
  for (const auto& bad : cases) {
    EXPECT_THAT(ErrorOf([&] { ParseRules(bad.first, "f"); }), Says(bad.second)) << bad.first;
  }
}

TEST(LimitsFile, RefusesAliasesThatExpandWithoutMeasure) {
  std::string limits;
  std::string rules;
  for (int i = 0; i < 10'000; ++i) {
    limits += ", *l";
    rules += ", *r";
  }
  const std::string bomb =
      "rules: [&r {match: A, limits: [&l gpu_time < 1s" + limits + "]}" + rules + "]";
  EXPECT_THAT(ErrorOf([&] { ParseRules(bomb, "f"); }), Says("f:1: ", "lias"));
}

TEST(LimitsFile, NamesAFileThatCannotBeRead) {
  const TempFolder folder;
  EXPECT_THAT(ErrorOf([&] { ReadLimitsFile(folder / "none.yaml"); }),
              Says("none.yaml", "No such file"));
  EXPECT_THAT(ErrorOf([&] { ReadLimitsFile(folder / ""); }), Says("Is a directory"));
}

TEST(AtomicWrite, ReplacesTheFileBehindALinkAndLeavesNothingElse) {
  const TempFolder folder;
  std::filesystem::create_symlink(folder.Write("real", "old"), folder / "link");
  WriteAtomically(folder / "link", "new");
  EXPECT_EQ(ReadFile(folder / "real"), "new");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder / ""), {}), 2);
}

TEST(AtomicWrite, ReportsAFullDiskAndAMissingFolder) {
  const TempFolder folder;
  EXPECT_THAT(ErrorOf([] { WriteAtomically("/dev/full", "text"); }), Says("No space left"));
  EXPECT_THAT(ErrorOf([&] { RequireWritable(folder / "no/file"); }), Says("No such file"));
}

}  // namespace
}  // namespace kernelgate::internal
