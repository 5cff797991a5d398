// Every later release must read the files in format1/. Never change them; add a folder instead.

#include "base/files.hpp"
#include "formats/json_text.hpp"
#include "formats/result_file.hpp"
#include "formats/result_reader.hpp"
#include "tests/support/matchers.hpp"

namespace kernelgate::internal {
namespace {

const std::string kFormat1 = SOURCE_DIR "/tests/io/format1/";

TEST(Format1, OpensWhole) {
  for (const char* name :
       {"result.json", "fault.json", "baseline/NVIDIA-H100-80GB-HBM3/samples.json"}) {
    const std::string text = ReadFile(kFormat1 + name);
    const Parsed again = ParseJson(ResultJson(ParseResult(text))).flatten();
    const Parsed stored = ParseJson(text).flatten();
    for (const auto& [key, value] : stored.items()) {
      if (key.rfind("/context", 0) == 0 || key == "/kernelgate/format_version") continue;
      EXPECT_EQ(again.value(key, Parsed("missing")), value) << name << key;
    }
  }
}

TEST(Format1, KeepsItsVerdicts) {
  EXPECT_THAT(RunProgram({KERNELGATE_CLI, "check", kFormat1 + "fault.json"}),
              ExitsWith(2, "Fault: A kernel faulted", "Rows: 2 pass, 1 invalid."));
  EXPECT_THAT(RunProgram({KERNELGATE_CLI, "compare", kFormat1 + "baseline",
                          kFormat1 + "result.json", "--limits", kFormat1 + "limits.yaml"}),
              ExitsWith(1, "Compared: 3 same. Rows: 3 fail.", "Graph: memset_count 1, limit == 0",
                        "store_efficiency_pct 12.5%, limit >= 90%"));
}

}  // namespace
}  // namespace kernelgate::internal
