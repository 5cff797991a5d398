#include <fmt/format.h>

#include <array>
#include <new>

#include "base/text.hpp"
#include "kernelgate/detail/failure.hpp"

namespace kernelgate {

int ExitCode(Verdict verdict) {
  constexpr std::array kCodes = {0, 0, 77, 1, 2};
  return kCodes.at(static_cast<std::size_t>(verdict));
}

namespace internal {

Verdict Failure::verdict() const {
  if (kind == Kind::kNotTraced || kind == Kind::kSkipped) return Verdict::kSkipped;
  return kind == Kind::kFailed ? Verdict::kFail : Verdict::kInvalid;
}

Failure CaughtFailure() {
  try {
    throw;
  } catch (const TypedError& error) {
    return error.failure();
  } catch (const Error& error) {
    return Invalid(error.what());
  } catch (const std::bad_alloc&) {
    return {Failure::Kind::kExhausted, "Memory ran out. Free some, or do less in one run."};
  } catch (const std::exception& error) {
    return Invalid(
        fmt::format("The system refused: {}. Check its memory, disk and limits.", error.what()));
  }
}

Failure CaughtFromUser(const std::string& who) {
  try {
    throw;
  } catch (const std::exception& error) {
    return Invalid(fmt::format("{} threw an exception: {}. Fix its cause, and run again.", who,
                               Trim(error.what())));
  } catch (...) {
    return Invalid(
        who + " threw something that is not a std::exception. Catch it there to see what it is.");
  }
}

}  // namespace internal
}  // namespace kernelgate
