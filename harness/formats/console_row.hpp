#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "result/report.hpp"

namespace kernelgate::internal {

/// The figures to read below a timed GPU row: "2.54 TB/s (76% of peak), noise 1.2%, ...".
void PrintHeadline(const ObservationData& seen, std::ostream& out);

/// The breakdown, the hardware counters and the explanation of a GPU row.
void PrintBreakdown(const ObservationData& seen, std::ostream& out);
void PrintMessage(const Message& message, std::ostream& out);

/// A row on its own: its name, times, breakdown and messages.
void PrintRow(const Judged& judged, std::ostream& out);

/// For each diagnosis a line, and then an indented one for each of its findings.
std::vector<std::string> ExplanationLines(const GpuDetails& gpu);

}  // namespace kernelgate::internal
