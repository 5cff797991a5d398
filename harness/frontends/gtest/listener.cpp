#include "frontends/gtest/listener.hpp"

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <sstream>

#include "formats/console.hpp"
#include "gate/unused_rules.hpp"

namespace kernelgate::internal {
namespace {

std::string NameOf(const testing::TestInfo& test) {
  return std::string(test.test_suite_name()) + "." + test.name();
}

void FailCurrentTest(const Row& row) {
  std::ostringstream text;
  for (const std::string& problem : row.Problems()) text << row.name << ": " << problem << '\n';
  if (row.verdict == Verdict::kFail) PrintDetails(row, text);
  const testing::TestInfo* const test = testing::UnitTest::GetInstance()->current_test_info();
  ADD_FAILURE_AT(test != nullptr ? test->file() : nullptr, test != nullptr ? test->line() : -1)
      << text.str();
}

void RecordProperties(const Row& row) {
  for (const auto& [name, value] : row.counters) {
    std::ostringstream text;
    text.precision(15);
    text << value;
    testing::Test::RecordProperty(name, text.str());
  }
}

std::vector<std::string> ListTests(const testing::UnitTest& unit, bool only_chosen) {
  std::vector<std::string> names;
  for (int i = 0; i < unit.total_test_suite_count(); ++i) {
    const testing::TestSuite& suite = *unit.GetTestSuite(i);
    for (int j = 0; j < suite.total_test_count(); ++j) {
      const testing::TestInfo& test = *suite.GetTestInfo(j);
      if (test.should_run() || !only_chosen) names.push_back(NameOf(test));
    }
  }
  return names;
}

}  // namespace

Listener::Listener(Harness& harness) : harness_(harness) {
  harness.host = {[this](const std::string& name) { return NameRow(name); },
                  [this](const Row& row) { TakeRow(row); }};
}

bool Listener::TracesWholeTests() const {
  const Settings& settings = harness_.settings();
  return harness_.supervised() || settings.out || settings.timeline ||
         !settings.gate.limits.empty() || !settings.gate.rules.empty();
}

void Listener::EndTest(Verdict verdict, const std::string& reason) const {
  [&] {
    if (verdict == Verdict::kSkipped) GTEST_SKIP() << reason;
    GTEST_FAIL() << reason;
  }();
  const bool is_caught = std::this_thread::get_id() == test_thread_ &&
                         ::testing::GTEST_FLAG(catch_exceptions) &&
                         testing::UnitTest::GetInstance()->current_test_suite() != nullptr;
  // GoogleTest takes this exception as a result that is already reported.
  if (is_caught) {
    throw testing::AssertionException({testing::TestPartResult::kSkip, "", 0, reason.c_str()});
  }
}

std::string Listener::NameRow(const std::string& name) {
  const testing::TestInfo* const test = testing::UnitTest::GetInstance()->current_test_info();
  const std::lock_guard lock(mutex_);
  const int use = ++names_in_test_[name];
  return (test != nullptr ? NameOf(*test) + "/" : "") + name +
         (use > 1 ? "#" + std::to_string(use) : "");
}

void Listener::Keep(Row row) {
  if (!TracesWholeTests()) return;
  const std::lock_guard lock(mutex_);
  row.repetition = iteration_;
  row.repetitions = std::max(::testing::GTEST_FLAG(repeat), iteration_ + 1);
  harness_.Keep(std::move(row), report_);
}

void Listener::TakeRow(const Row& row) {
  Keep(row);
  if (row.verdict == Verdict::kSkipped) {
    EndTest(row.verdict, row.reason);
  } else if (row.verdict != Verdict::kPass) {
    FailCurrentTest(row);
  }
}

void Listener::OnTestIterationStart(const testing::UnitTest& unit, int iteration) {
  iteration_ = iteration;
  if (TracesWholeTests() && !wanted_)
    wanted_ = harness_.Plan(ListTests(unit, false), ListTests(unit, true), report_);
}

bool Listener::IsWanted(const testing::TestInfo& test) const {
  return !wanted_ || wanted_->count(NameOf(test)) > 0;
}

void Listener::OnTestStart(const testing::TestInfo& test) {
  names_in_test_.clear();
  if (!IsWanted(test)) GTEST_SKIP() << "It ran in another process.";
  if (TracesWholeTests()) harness_.meter().BeginWhole();
}

void Listener::OnTestEnd(const testing::TestInfo& test) {
  if (!TracesWholeTests() || !IsWanted(test)) return;
  const Settings& settings = harness_.settings();
  Measurement measurement = harness_.meter().EndWhole();
  if (measurement.outcome == Outcome::kSkipped) report_.gpu_skipped = true;
  const bool faulted = measurement.outcome == Outcome::kFault;
  // What a test did before it broke off says nothing about its work.
  const bool ran_through = test.result()->Passed();
  if (!ran_through && !faulted && measurement.outcome != Outcome::kSkipped) {
    measurement = NotMeasured(Outcome::kSkipped, "The test was skipped.");
  }

  Row row;
  row.name = NameOf(test);
  row = JudgeGpuRow(row, measurement, {}, settings.gate);
  if (test.result()->Failed() && !faulted) {
    row.verdict = Verdict::kFail;
    row.reason = "The test failed, as GoogleTest reports above.";
  }
  RecordProperties(row);
  // A test of an error path may make a launch fail on purpose. That matters only under a limit.
  const bool matters = Gates(settings.gate, row.name) || faulted ||
                       (settings.required && harness_.meter().Obstacle());
  if (ran_through && matters && row.verdict >= Verdict::kFail) FailCurrentTest(row);
  Keep(row);
  if (faulted && harness_.supervised()) {
    harness_.AskForRestart();
    ExitInvalid("The other tests go on in a fresh process.");
  }
}

void Listener::OnTestProgramEnd(const testing::UnitTest& unit) {
  if (!TracesWholeTests()) return;
  if (unit.test_to_run_count() == 0) {
    // One of many shards may well be empty.
    if (std::getenv("GTEST_TOTAL_SHARDS") != nullptr) return;
    report_.errors.emplace_back(
        "No test ran, so no limit was checked. --gtest_list_tests shows the names for the filter.");
  }
  ReportUnusedLimits(harness_.settings().gate,
                     {ListTests(unit, false), true, Catalogue::Of::kTests}, report_);
  harness_.Finish(report_, std::cout);
}

}  // namespace kernelgate::internal
