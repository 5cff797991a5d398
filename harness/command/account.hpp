#pragma once

#include "command/supervisor.hpp"

namespace kernelgate::internal {

/// What became of each case that one process planned.
struct Account {
  Report report;       ///< Its own rows, and an invalid one for each case that will have none.
  bool cases_remain;   ///< A fresh process should run those that have no row.
  bool explains_exit;  ///< The rows tell why the program ended as it did.
};

Account Settle(const Journal& journal, const ExitStatus& status);

}  // namespace kernelgate::internal
