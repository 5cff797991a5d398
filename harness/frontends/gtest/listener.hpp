#pragma once

#include <gtest/gtest.h>

#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "session/harness.hpp"

namespace kernelgate::internal {

/// Turns the rows of Trace and Measure into the outcome of their test. With a result file or
/// limits from outside, it also traces every test whole.
class Listener final : public testing::EmptyTestEventListener {
 public:
  explicit Listener(Harness& harness);

  /// Records a skip or a fatal failure and, where GoogleTest can catch that, ends the test.
  void EndTest(Verdict verdict, const std::string& reason) const;

  /// Whether something went wrong that belongs to no test.
  bool failed() const { return !report_.errors.empty(); }

  void OnTestIterationStart(const testing::UnitTest& unit, int iteration) override;
  void OnTestStart(const testing::TestInfo& test) override;
  void OnTestEnd(const testing::TestInfo& test) override;
  void OnTestProgramEnd(const testing::UnitTest& unit) override;

 private:
  bool TracesWholeTests() const;
  bool IsWanted(const testing::TestInfo& test) const;
  std::string NameRow(const std::string& name);
  void TakeRow(const Row& row);
  void Keep(Row row);

  Harness& harness_;
  std::thread::id test_thread_ = std::this_thread::get_id();
  int iteration_ = 0;
  std::mutex mutex_;
  std::map<std::string, int> names_in_test_;
  std::optional<std::set<std::string>> wanted_;
  Report report_;
};

}  // namespace kernelgate::internal
