#pragma once

#include <string>
#include <vector>

#include "formats/entries.hpp"

namespace kernelgate::internal {

/// Causes that affect the same rows, each as it shows in the row that it affects most.
struct CauseGroup {
  std::vector<const Cause*> causes;  ///< The largest first.
  std::vector<std::string> rows;     ///< Their labels, the most affected first.
  /// The changes whose findings belong here, as no larger cause affects them.
  std::vector<const Change*> changes;

  /// Such as "gemm is 11% slower, in Encoder and Forward".
  std::string Title() const;
  /// The first cause's details, and the other causes.
  std::vector<std::string> Details() const;
};

/// For the changes that give their entries this verdict, the largest cause first.
std::vector<CauseGroup> GroupByCause(const std::vector<Entry>& entries, Verdict verdict);

/// Whether GroupByCause tells of it.
bool HasCause(const Change& change);

/// The entry with only what GroupByCause does not tell of it.
Entry WithoutCauses(Entry entry);

/// Its findings, and below them its remarks.
std::vector<std::string> LinesBesideCauses(const Change& change);

}  // namespace kernelgate::internal
