#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "kernelgate/error.hpp"
#include "tests/support/process.hpp"

namespace kernelgate::internal {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// Text that holds every one of the parts.
template <typename... Parts>
testing::Matcher<std::string> Says(const Parts&... parts) {
  return AllOf(testing::_, HasSubstr(parts)...);
}

/// A program that ended with the code, and printed every one of the parts.
template <typename... Parts>
testing::Matcher<Exited> ExitsWith(int code, const Parts&... parts) {
  return AllOf(testing::Field("code", &Exited::code, code),
               testing::Property("output", &Exited::all, Says(parts...)));
}

/// The message of the Error that the code throws.
template <typename Code>
std::string ErrorOf(const Code& code) {
  try {
    code();
  } catch (const Error& error) {
    return error.what();
  }
  return "nothing was thrown";
}

}  // namespace kernelgate::internal
