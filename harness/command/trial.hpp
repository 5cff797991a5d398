#pragma once

// The one loop that runs both sides again until every row is settled.

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "gate/shift.hpp"

namespace kernelgate::internal {

/// What further runs are for.
struct Rerun {
  /// The other cases of earlier runs are left out. Without it, every case runs.
  std::optional<std::set<std::string>> cases = std::nullopt;
  /// Drops the passing rows that are traced once, unless the run lacks no case.
  bool drops_traced_parts = false;
  std::vector<std::string> open_rows = {};
};

/// A program and what it is held against.
class Trial {
 public:
  enum class Runs : bool { kAll, kOfWholeSuite };

  virtual ~Trial() = default;

  /// Adds so many runs to each side that can run. Returns false where they broke off.
  virtual bool Run(const Rerun& rerun, std::size_t count) = 0;
  /// Compares the sides by these of their runs so far.
  virtual Report Judge(Runs runs) const = 0;
};

/// For a trial that has had its first runs.
Report SettleTrial(Trial& trial, Design design);

}  // namespace kernelgate::internal
