#include "gpu/line_table.hpp"

#include <fstream>
#include <random>
#include <set>

#include "base/files.hpp"
#include "base/text.hpp"
#include "tests/support/matchers.hpp"

namespace kernelgate::internal {
namespace {

// The text of the lines that a function's instructions count toward.
std::string SourceOf(const LineTable& table, const char* function) {
  std::string all;
  for (std::uint64_t offset = 0; offset < 2048; offset += 16) {
    const SourcePlace* const place = table.Find(function, offset);
    if (place == nullptr || place->line == 0) continue;
    EXPECT_THAT(place->path, HasSubstr("tests/gpu/line_"));
    EXPECT_EQ(place->file_bytes, std::filesystem::file_size(place->path));
    std::ifstream file(place->path);
    std::string text;
    for (std::uint32_t line = 0; line < place->line; ++line) std::getline(file, text);
    all += text + '\n';
  }
  return all;
}

TEST(LineTable, PrefersTheUsersLineToAnInlinedHelpersButLooksIntoAWrapper) {
  const LineTable table(ReadFile(CODE_OBJECTS "/lines.cubin"));
  EXPECT_THAT(SourceOf(table, "calls_helpers"),
              AllOf(Says("// toolkit", "// helper"), Not(HasSubstr("__fsqrt_rn"))));
  EXPECT_THAT(SourceOf(table, "wraps"), Says("// implementation"));
  EXPECT_EQ(table.Find("absent", 0), nullptr);
}

TEST(LineTable, NamesTheCompilersRoutinesInPlaceOfTheKernelsLastLine) {
  const LineTable table(ReadFile(CODE_OBJECTS "/lines.cubin"));
  std::set<std::string> routines;
  for (std::uint64_t offset = 0; offset < 16384; offset += 16) {
    const SourcePlace* const place = table.Find("calls_routines", offset);
    if (place != nullptr && place->line == 0) routines.insert(place->path);
  }
  EXPECT_THAT(routines, testing::UnorderedElementsAre(HasSubstr("pow"), HasSubstr("div")));
}

TEST(LineTable, IsEmptyWithoutLineInformation) {
  EXPECT_TRUE(LineTable(ReadFile(TEST_CUBIN)).empty());
  EXPECT_TRUE(LineTable("PTX").empty());
}

TEST(LineTable, NamesAPlaceOrNothingWhereACubinIsDamaged) {
  const std::string cubin = ReadFile(CODE_OBJECTS "/lines.cubin");
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    std::string damaged = cubin;
    for (int i = 0; i < 40; ++i) damaged[random() % damaged.size()] = static_cast<char>(random());
    const LineTable table(damaged);
    const SourcePlace* const place = table.Find("wraps", 64);
    EXPECT_TRUE(place == nullptr || !place->path.empty());
  }
}

}  // namespace
}  // namespace kernelgate::internal
