#pragma once

#include <iosfwd>
#include <string>

#include "result/report.hpp"

namespace kernelgate::internal {

/// The figures to read below a timed GPU row: "2.54 TB/s (76% of peak), noise 1.2%, ...".
void PrintHeadline(const ObservationData& seen, std::ostream& out);

/// The breakdown table, the hardware counters and the notes of a GPU row.
void PrintBreakdown(const ObservationData& seen, std::ostream& out);
void PrintWarning(const std::string& warning, std::ostream& out);

/// A row on its own: its name, times, breakdown and warnings.
void PrintRow(const Judged& judged, std::ostream& out);

/// The numbers of rows, limits and changes, as a sentence or two.
std::string Tally(const Report& report);

/// With KERNELGATE_CDASH=1, prints the tags that make the counters CTest measurements.
void PrintMeasurementsForCDash(const ObservationData& seen, std::ostream& out);

/// Every problem, the worst last, and then the verdict.
void PrintSummary(const Report& report, std::ostream& out);

}  // namespace kernelgate::internal
