#pragma once

#include <iosfwd>
#include <string>

#include "result/report.hpp"

namespace kernelgate::internal {

using Quote = std::string (*)(const std::string&);

/// The numbers of rows, limits and changes, as a sentence or two. The GPUs' names, which are the
/// only words in it that are not ours, go through `quote`.
std::string Tally(const Report& report, Quote quote = nullptr);

/// With KERNELGATE_CDASH=1, prints the tags that make the counters CTest measurements.
void PrintMeasurementsForCDash(const ObservationData& seen, std::ostream& out);

/// A line for each row that has values: its times, any rate, its main counts and its verdict.
void PrintRowTable(const Report& report, std::ostream& out);

/// A line for each row of machine code.
void PrintCodeTable(const Report& report, std::ostream& out);

/// The rankings, every problem, the worst last, and then the verdict.
void PrintSummary(const Report& report, std::ostream& out);

}  // namespace kernelgate::internal
