#pragma once

#include "gate/policy.hpp"

namespace kernelgate::internal {

/// Holds one row against its baseline, by the rule in docs/regressions.md. Neither has a failure.
Change CompareRows(const Row& before, const Row& after, const Terms& terms, Design design);

/// A change that has only its row's names.
Change ChangeOf(const Row& row, Change::Kind kind);

}  // namespace kernelgate::internal
