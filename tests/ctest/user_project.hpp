#pragma once

#include <string>
#include <vector>

#include "tests/support/matchers.hpp"

namespace kernelgate::internal {

/// A user's project with one call of our CMake functions, on the fake GPU.
class UserProject : public testing::Test {
 protected:
  Exited Configure(const std::string& arguments, const std::string& program = FAKE_CASES,
                   const std::string& generator = "Ninja") {
    const std::string body = folder.Write("body.cmake", call + arguments + ")");
    return RunProgram({CMAKE, "-S", std::string(SOURCE_DIR) + "/tests/ctest/project", "-B",
                       folder / "build", "-G", generator, "-DPROGRAM=" + program,
                       std::string("-DCLI=") + FAKE_COMMAND, "-DBODY=" + body});
  }

  Exited CTest(std::vector<std::string> flags, const std::vector<std::string>& variables = {}) {
    flags.insert(flags.begin(), {CTEST, "--test-dir", folder / "build", "--output-on-failure"});
    return RunProgram(flags, variables);
  }

  TempFolder folder;
  std::string call = "kernelgate_discover_benchmarks(cases ";
};

}  // namespace kernelgate::internal
