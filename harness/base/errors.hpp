#pragma once

#include <string>

#include "kernelgate/detail/failure.hpp"
#include "kernelgate/error.hpp"

namespace kernelgate::internal {

/// Carries a Failure through the core. A plain Error stands for Failure::Kind::kInvalid.
class TypedError : public Error {
 public:
  explicit TypedError(const Failure& failure) : Error(failure.message), kind_(failure.kind) {}
  Failure failure() const { return {kind_, what()}; }

 private:
  Failure::Kind kind_;
};

}  // namespace kernelgate::internal
