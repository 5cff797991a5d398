#pragma once

#include <gtest/gtest.h>

#include <set>
#include <string>
#include <thread>

#include "kernelgate/detail/session.hpp"

namespace kernelgate::internal {

/// Tells the session of each test, and turns the session's rows into the outcome of their test.
class Listener final : public testing::EmptyTestEventListener {
 public:
  explicit Listener(Session& session);

  /// Records a skip or a fatal failure and, where GoogleTest can catch that, ends the test.
  void EndTest(Verdict verdict, const std::string& reason) const;
  /// Shows why something is unsure, and fails the test for it under --gpu_strict.
  void ReportUnsure(const std::string& text) const;

  void OnTestProgramStart(const testing::UnitTest& unit) override;
  void OnTestIterationStart(const testing::UnitTest& unit, int iteration) override;
  void OnTestStart(const testing::TestInfo& test) override;
  void OnTestEnd(const testing::TestInfo& test) override;
  void OnEnvironmentsSetUpEnd(const testing::UnitTest& unit) override;
  void OnTestProgramEnd(const testing::UnitTest& unit) override;

 private:
  bool IsWanted(const testing::TestInfo& test) const;

  Session& session_;
  std::thread::id test_thread_ = std::this_thread::get_id();
  int iteration_ = 0;
  std::optional<std::set<std::string>> wanted_;  // Set where the session keeps a row for each test.
};

}  // namespace kernelgate::internal
