#pragma once

#include <iosfwd>
#include <string>

#include "result/report.hpp"

namespace kernelgate::internal {

/// The figures to read beside a timed GPU row: "2.54 TB/s (76% of peak), noise 1.2%, ...".
std::string Headline(const Row& row);

/// The breakdown table, the notes and the warnings of a GPU row.
void PrintDetails(const Row& row, std::ostream& out);

/// A row on its own: its name, times and details.
void PrintRow(const Row& row, std::ostream& out);

/// The numbers of rows, limits and changes, as a sentence or two.
std::string Tally(const Report& report);

/// With KERNELGATE_CDASH=1, prints the tags that make the counters CTest measurements.
void PrintMeasurementsForCDash(const Row& row, std::ostream& out);

/// Every problem, the worst last, and then the verdict.
void PrintSummary(const Report& report, std::ostream& out);

}  // namespace kernelgate::internal
