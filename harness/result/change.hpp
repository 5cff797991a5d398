#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "kernelgate/verdict.hpp"

namespace kernelgate::internal {

/// One row against its baseline.
struct Change {
  /// From best to worst.
  enum class Kind : std::uint8_t {
    kSame,
    kBetter,
    kNew,
    kUnsure,
    kMissing,
    kRegressed,
    kIncomparable
  };

  std::string executable;
  std::string name;
  std::string gpu;
  Kind kind = Kind::kSame;
  bool accepted = false;
  bool wants_more_runs = false;
  std::vector<double> old_runs;  ///< The Time column of each process, in seconds.
  std::vector<double> new_runs;
  std::vector<std::string> findings;  ///< What moved, and by how much.
  std::vector<std::string> causes;    ///< What changed in the breakdown.

  Verdict verdict() const;

  /// The findings on one line, with the causes on lines below it.
  std::string Explanation() const;
};

std::string_view Name(Change::Kind kind);

/// The reverse of Name. Throws Error.
Change::Kind ParseChangeKind(std::string_view name);

}  // namespace kernelgate::internal
