// The functions of <kernelgate/gtest.hpp>, and GoogleTest's part of Initialize.

#include <algorithm>
#include <cstring>
#include <iostream>
#include <utility>

#include "frontends/exit.hpp"
#include "frontends/gtest/listener.hpp"
#include "kernelgate/gtest.hpp"

namespace kernelgate {
namespace internal {
namespace {

Listener* listener = nullptr;  // GoogleTest owns it.

void StartGoogleTest(int* argc, char** argv) {
  const bool help_wanted = std::count(argv, argv + *argc, std::string_view("--help")) > 0;
  // CUDA does not survive a bare fork. This style starts the program anew, by its path.
  if (*argc > 0 && std::strchr(argv[0], '/') != nullptr) {
    ::testing::GTEST_FLAG(death_test_style) = "threadsafe";
  }
#ifdef KERNELGATE_WITHOUT_GMOCK
  testing::InitGoogleTest(argc, argv);
#else
  testing::InitGoogleMock(argc, argv);
#endif
  if (help_wanted) std::cout << '\n' << FlagHelp();
  listener = new Listener(Session::Get());
  testing::UnitTest::GetInstance()->listeners().Append(listener);
}

Listener& TheListener() {
  if (listener == nullptr) {
    ExitInvalid(
        "These tests run under another main, which would leave limits unjudged. Link "
        "kernelgate::gtest_main and remove that main; or in it, call kernelgate::Initialize and "
        "return kernelgate::RunTests().");
  }
  return *listener;
}

// GoogleTest passes over flags that it does not know.
class OtherMainGuard final : public testing::EmptyTestEventListener {
  void OnTestProgramStart(const testing::UnitTest& /*unit*/) override {
    if (Session::Get().supervised()) return;  // The command then traces the program whole.
    if (AsksForAnything(testing::internal::GetArgvs())) TheListener();
  }
};

const bool kRegistered = [] {
  Session::Get().AddFramework(StartGoogleTest);
  testing::UnitTest::GetInstance()->listeners().Append(new OtherMainGuard);
  return true;
}();

class MeetsLimits final : public testing::MatcherInterface<const Result&> {
 public:
  explicit MeetsLimits(std::vector<std::string> limits) : limits_(std::move(limits)) {}

  bool MatchAndExplain(const Result& result, testing::MatchResultListener* out) const override {
    Verdict worst = Verdict::kPass;
    std::string text;
    for (const std::string& limit : limits_) {
      const Judgement judgement = result.Judge(limit);
      if (judgement.verdict > worst) text.clear();
      worst = std::max(worst, judgement.verdict);
      if (judgement.verdict == worst) text += "\n  " + judgement.explanation;
    }
    if (worst == Verdict::kSkipped) TheListener().EndTest(worst, text);
    // GoogleTest asks a second time for the explanation.
    const bool is_repeat = std::exchange(last_text_, text) == text && out->IsInterested();
    if (worst == Verdict::kInvalid && !is_repeat)
      ADD_FAILURE() << "A limit cannot be judged:" << text;
    if (worst == Verdict::kUnsure && !is_repeat) TheListener().ReportUnsure(text);
    *out << "in which" << text;
    return worst <= Verdict::kSkipped;
  }

  void DescribeTo(std::ostream* out) const override { Describe("meets", " and ", *out); }
  void DescribeNegationTo(std::ostream* out) const override { Describe("breaks", " or ", *out); }

 private:
  void Describe(const char* verb, const char* joint, std::ostream& out) const {
    out << verb << ' ';
    for (const std::string& limit : limits_)
      out << (&limit == limits_.data() ? "" : joint) << limit;
  }

  std::vector<std::string> limits_;
  mutable std::string last_text_;
};

}  // namespace
}  // namespace internal

::testing::Matcher<const Result&> Meets(std::vector<std::string> limits) {
  internal::TheListener();
  if (limits.empty()) throw Error("Meets was given no limit, so it would check nothing. Add one.");
  return ::testing::MakeMatcher(new internal::MeetsLimits(std::move(limits)));
}

void RequireGpu() {
  const internal::Listener& listener = internal::TheListener();
  if (const auto obstacle = internal::Session::Get().CheckGpu())
    listener.EndTest(obstacle->verdict(), obstacle->message);
}

int RunTests() {
  internal::TheListener();
  testing::TestEventListeners& listeners = testing::UnitTest::GetInstance()->listeners();
  if (internal::Session::Get().quiet()) delete listeners.Release(listeners.default_xml_generator());
  internal::SurviveFileSizeLimit();
  const int code = RUN_ALL_TESTS();
  const std::optional<internal::Failure> failure = internal::Session::Get().failure();
  if (!failure) return code;
  return ExitCode(failure->kind == internal::Failure::Kind::kExhausted ? Verdict::kInvalid
                                                                       : Verdict::kFail);
}

}  // namespace kernelgate
