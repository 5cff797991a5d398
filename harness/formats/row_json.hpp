#pragma once

#include "formats/json_text.hpp"
#include "result/report.hpp"

namespace kernelgate::internal {

// The parts of a result file, which docs/result-file.md describes. What is empty is left out.
// Reading throws Parsed::exception or Error.

Json RowToJson(const Row& row, std::size_t most_spans = SIZE_MAX);
Row RowFromJson(const Parsed& entry);

Json WorkToJson(const Work& work, bool timed);
Work WorkFromJson(const Parsed& line);

/// Each span names its work by its place in `lines`.
Json TimelineToJson(const Timeline& timeline, const std::vector<Work>& lines,
                    std::size_t most_spans);
Timeline TimelineFromJson(const Parsed& spans, const std::vector<Work>& lines);

Json GpuToJson(const GpuInfo& gpu);
GpuInfo GpuFromJson(const Parsed& gpu);

}  // namespace kernelgate::internal
