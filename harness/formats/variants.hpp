#pragma once

#include <string>
#include <vector>

#include "formats/entries.hpp"

namespace kernelgate::internal {

/// A row as one way to do a job, at one size of that job.
struct Contestant {
  const Entry* entry;
  std::string variant;
  std::string size;  ///< Its arguments or parameters; empty where it has none.
};

/// Of a row that has observations.
std::string LabelWithoutParams(const Entry& entry);

/// The groups of GPU rows that look like several ways to do one job, by the rules in
/// docs/tuning.md. With `are_rivals`, no group is guessed from names.
std::vector<std::vector<Contestant>> FindVariants(const std::vector<Entry>& entries,
                                                  bool are_rivals);

}  // namespace kernelgate::internal
