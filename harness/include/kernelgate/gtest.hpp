#pragma once

#if !__has_include(<gtest/gtest.h>)
#error "GoogleTest was not found. Install libgmock-dev, or add it to your CMake project."
#endif

#include <gtest/gtest.h>
#ifndef KERNELGATE_WITHOUT_GMOCK
#include <gmock/gmock.h>
#endif

#include <string>
#include <vector>

#include "kernelgate/kernelgate.hpp"

namespace kernelgate {

/// Matches a result for which every limit holds. A limit that cannot be judged, because it is
/// misspelt or the result is invalid, fails the test even under Not().
::testing::Matcher<const Result&> Meets(std::vector<std::string> limits);

template <typename... Limits>
::testing::Matcher<const Result&> Meets(const std::string& limit, const Limits&... more) {
  return Meets(std::vector<std::string>{limit, more...});
}

/// Ends the test as skipped if there is no GPU, or as failed where one is required. Trace and
/// Measure do the same; call this first where the set-up needs a GPU too.
void RequireGpu();

/// Runs the tests, writes the result file and returns GoogleTest's exit code.
[[nodiscard]] int RunTests();

}  // namespace kernelgate
