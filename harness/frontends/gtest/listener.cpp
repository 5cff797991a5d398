#include "frontends/gtest/listener.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <sstream>

#include "frontends/exit.hpp"

namespace kernelgate::internal {
namespace {

std::string NameOf(const testing::TestInfo& test) {
  return std::string(test.test_suite_name()) + "." + test.name();
}

void FailCurrentTest(const ShownRow& row) {
  std::string text;
  for (const std::string& problem : row.problems) text += row.name + ": " + problem + '\n';
  if (row.verdict == Verdict::kFail) {
    text += row.breakdown;
    for (const std::string& message : row.messages) text += message;
  }
  const testing::TestInfo* const test = testing::UnitTest::GetInstance()->current_test_info();
  ADD_FAILURE_AT(test != nullptr ? test->file() : nullptr, test != nullptr ? test->line() : -1)
      << text;
}

void RecordProperties(const ShownRow& row) {
  for (const auto& [name, value] : row.values) {
    std::ostringstream text;
    text.imbue(std::locale::classic());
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

std::optional<Failure> OwnFailure(const testing::TestResult& result) {
  if (result.Failed())
    return Failure(Failure::Kind::kFailed, "The test failed, as GoogleTest reports above.");
  // GoogleTest calls the tests of such a suite skipped, as if they had chosen that.
  const testing::TestSuite* const suite = testing::UnitTest::GetInstance()->current_test_suite();
  if (result.Skipped() && suite != nullptr && suite->ad_hoc_test_result().Failed())
    return Failure(Failure::Kind::kFailed,
                   "Its SetUpTestSuite failed, as GoogleTest reports above.");
  if (result.Skipped()) return Failure(Failure::Kind::kSkipped, "The test was skipped.");
  return std::nullopt;
}

pid_t running_tests = 0;  // A forked child inherits exit handlers, but has another id.

// Where the session keeps a row for each test, it notices this by the rows that are missing.
void RefuseEarlySuccess() {
  running_tests = getpid();
  const auto check = [](int status, void* /*unused*/) {
    if (status == 0 && running_tests == getpid())
      ExitInvalid("The program ended in the middle of its tests. Remove any call of exit.");
  };
  on_exit(check, nullptr);
}

}  // namespace

Listener::Listener(Session& session) : session_(session) {
  session.Listen([this](const ShownRow& row) {
    if (row.verdict == Verdict::kSkipped) return EndTest(row.verdict, row.problems.front());
    if (row.verdict >= Verdict::kFail) return FailCurrentTest(row);
    for (const std::string& reason : row.problems) ReportUnsure(row.name + ": " + reason);
  });
}

void Listener::ReportUnsure(const std::string& text) const {
  if (session_.strict()) {
    ADD_FAILURE() << "Unsure, which --gpu_strict fails: " << text;
  } else {
    std::cout << "kernelgate: unsure: " << text << '\n';
  }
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

void Listener::OnTestProgramStart(const testing::UnitTest& unit) {
  if (!session_.wants_every_case()) RefuseEarlySuccess();
  // One of many shards may well be empty.
  const bool is_empty = unit.test_to_run_count() == 0;
  if (!session_.wants_every_case() || (is_empty && std::getenv("GTEST_TOTAL_SHARDS") != nullptr))
    return;
  wanted_ = session_.Plan({Suite::Of::kTests, ListTests(unit, false), ListTests(unit, true), true});
  if (is_empty) {
    session_.AddFailure({Failure::Kind::kEmptyFilter,
                         "No test ran, so no limit was checked. --gtest_list_tests shows the names "
                         "for the filter."});
  }
}

void Listener::OnTestIterationStart(const testing::UnitTest& /*unit*/, int iteration) {
  iteration_ = iteration;
}

bool Listener::IsWanted(const testing::TestInfo& test) const {
  return !wanted_ || wanted_->count(NameOf(test)) > 0;
}

void Listener::OnTestStart(const testing::TestInfo& test) {
  if (!IsWanted(test)) GTEST_SKIP() << "The command leaves it out of this process.";
  session_.BeginCase(
      {NameOf(test), iteration_, std::max(::testing::GTEST_FLAG(repeat), iteration_ + 1)});
}

void Listener::OnTestEnd(const testing::TestInfo& test) {
  if (!IsWanted(test)) return;
  if (test.result()->Skipped()) {
    if (const std::optional<Failure> lack = session_.CheckRequiredGpu())
      ADD_FAILURE_AT(test.file(), test.line()) << lack->message;
  }
  const std::optional<Failure> own = OwnFailure(*test.result());
  const std::optional<ShownRow> row = session_.EndCase(own);
  if (!row) return;
  RecordProperties(*row);
  if (row->verdict == Verdict::kUnsure) ReportUnsure(row->name + ": " + row->problems.front());
  const bool faulted = row->failure && row->failure->kind == Failure::Kind::kFault;
  // A test of an error path may make a launch fail on purpose. That matters only under a limit.
  if (!own && row->verdict >= Verdict::kFail && (row->limited || faulted || session_.CheckGpu()))
    FailCurrentTest(*row);
  if (faulted && session_.supervised()) {
    session_.AskForRestart();
    ExitInvalid("The other tests go on in a fresh process.");
  }
}

void Listener::OnEnvironmentsSetUpEnd(const testing::UnitTest& unit) {
  if (!unit.ad_hoc_test_result().Skipped()) return;
  if (const std::optional<Failure> lack = session_.CheckRequiredGpu())
    ADD_FAILURE() << lack->message;
}

void Listener::OnTestProgramEnd(const testing::UnitTest& unit) {
  running_tests = 0;
  if (!wanted_) return;
  // GoogleTest starts no test once an Environment has skipped.
  if (unit.ad_hoc_test_result().Skipped() && unit.skipped_test_count() == 0) {
    for (const std::string& name : *wanted_)
      session_.RecordCase({name}, true,
                          Failure(Failure::Kind::kSkipped, "The tests' Environment skipped them."));
  }
  session_.Finish(std::cout);
}

}  // namespace kernelgate::internal
