#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "kernelgate/error.hpp"
#include "kernelgate/verdict.hpp"

namespace kernelgate::internal {

/// Why something has no result. Code decides by the kind; the message is only for people.
struct Failure {
  enum class Kind : std::uint8_t {
    kNotTraced,    ///< There is no GPU, or tracing is off.
    kSkipped,      ///< The benchmark or test skipped itself.
    kFailed,       ///< The test's own assertions failed.
    kInvalid,      ///< Bad usage or input, or a measurement that cannot be trusted.
    kEmptyFilter,  ///< The filter chose nothing to run.
    kExhausted,    ///< Memory or disk ran out.
    kFault,        ///< A kernel faulted, so CUDA is unusable for the rest of the process.
  };

  Failure(Kind its_kind, std::string text) : kind(its_kind), message(std::move(text)) {}
  Verdict verdict() const;

  Kind kind;
  std::string message;  ///< The cause and the next step.
};

inline Failure Invalid(std::string message) {
  return {Failure::Kind::kInvalid, std::move(message)};
}

// Call these two in a catch block. They describe the exception that is being handled.

/// For an exception from kernelgate's own code.
Failure CaughtFailure();
/// For one from the user's code. The message starts with `who`, such as "The body".
Failure CaughtFromUser(const std::string& who);

/// Carries a Failure through the core. A plain Error stands for Failure::Kind::kInvalid.
class TypedError : public Error {
 public:
  explicit TypedError(const Failure& failure) : Error(failure.message), kind_(failure.kind) {}
  Failure failure() const { return {kind_, what()}; }

 private:
  Failure::Kind kind_;
};

}  // namespace kernelgate::internal
