#include <regex>
#include <set>

#include "base/files.hpp"
#include "formats/limits_file.hpp"
#include "session/settings.hpp"
#include "tests/support/matchers.hpp"

namespace kernelgate::internal {
namespace {

class Manual : public testing::Test {
 protected:
  Manual() {
    for (const auto& page : std::filesystem::directory_iterator(SOURCE_DIR "/docs")) {
      if (page.path().extension() == ".md") text += ReadFile(page.path());
    }
  }

  static std::set<std::string> All(const char* pattern, const std::string& within) {
    const std::regex regex(pattern);
    return {std::sregex_token_iterator(within.begin(), within.end(), regex, 1), {}};
  }

  std::string text;
};

TEST_F(Manual, OpensWithTheExampleThatIsBuilt) {
  EXPECT_THAT(ReadFile(SOURCE_DIR "/README.md"), Says(ReadFile(SOURCE_DIR "/bench/example.cu")));
}

TEST_F(Manual, NamesTheSameFlagsAsTheHelp) {
  EXPECT_EQ(All("(--gpu_[a-z_]+)", text), All("(--gpu_[a-z_]+)", FlagHelp()));
  for (const char* command : {"run", "code", "bisect", "check", "compare", "doctor", "counters"}) {
    const Exited help = RunProgram({KERNELGATE_CLI, command, "--help"});
    EXPECT_THAT(All("(--[a-z-]+)", text), testing::IsSupersetOf(All("(--[a-z-]+)", help.out)));
  }
}

TEST_F(Manual, HasLimitsFilesThatParse) {
  const std::set<std::string> files = All("```yaml\n([^`]*)```", text);
  EXPECT_THAT(files, Not(IsEmpty()));
  for (const std::string& file : files) EXPECT_THAT(ParseRules(file, "docs"), Not(IsEmpty()));
}

TEST_F(Manual, LinksOnlyToItsOwnPages) {
  for (const std::string& page : All(R"(\]\(([^)#]+))", text))
    EXPECT_TRUE(std::filesystem::exists(SOURCE_DIR "/docs/" + page)) << page;
}

}  // namespace
}  // namespace kernelgate::internal
