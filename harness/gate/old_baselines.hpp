#pragma once

#include <vector>

#include "result/row.hpp"

namespace kernelgate::internal {

/// Gives the rows of a baseline from release 0.1 the identities that they have today. That release
/// stored the second "Add" as "Add#2", and did not store which test made a row. Only the names that
/// the program has now can tell these from a real "Add#2", or a benchmark with a slash.
void MigrateNames(const std::vector<Row>& current, const RowNames& left_out,
                  std::vector<Row>& baseline);

}  // namespace kernelgate::internal
