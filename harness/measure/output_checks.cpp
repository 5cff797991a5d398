#include "measure/output_checks.hpp"

#include <fmt/format.h>

#include <array>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "kernelgate/detail/failure.hpp"

namespace kernelgate::internal {

void RequireRightOutput(const std::vector<std::function<bool()>>& checks, AfterCall call) {
  constexpr std::array kWhen = {"the first call", "a timed call", "the last call"};
  for (const std::function<bool()>& is_right : checks) {
    try {
      if (is_right()) continue;
    } catch (...) {
      const std::string who = fmt::format("After {}, Verify", NameIn(kWhen, call));
      throw TypedError({Failure::Kind::kFailed, CaughtFromUser(who).message});
    }
    const std::string advice =
        call == AfterCall::kFirst
            ? ". Fix the body, or the check."
            : ", though the first was right. Look for a race, or for state that one call leaves to "
              "the next; " +
                  OptionName("Reset") + " can restore that.";
    throw TypedError({Failure::Kind::kFailed,
                      fmt::format("The output is wrong: Verify returned false after {}{}",
                                  NameIn(kWhen, call), advice)});
  }
}

bool CheckSchedule::IsDue() {
  constexpr int kFewestChecks = 2;
  constexpr int kLongestStep = 7;
  constexpr Seconds kBudget = std::chrono::milliseconds(50);
  if ((checked_ >= kFewestChecks && spent_ > kBudget) || --calls_to_next_ > 0) return false;
  calls_to_next_ = std::uniform_int_distribution(1, kLongestStep)(random_);
  ++checked_;
  return true;
}

}  // namespace kernelgate::internal
