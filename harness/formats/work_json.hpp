#pragma once

#include "formats/json_text.hpp"
#include "result/observation.hpp"

namespace kernelgate::internal {

// What ran on a GPU, as JSON. Reading throws Parsed::exception or Error.

/// Zero where the key is left out.
Seconds SecondsAt(const Parsed& object, const char* key);

Json WorkToJson(const Work& work, bool timed);
Work WorkFromJson(const Parsed& line);

/// Each span names its work by its place in `lines`.
Json TimelineToJson(const Timeline& timeline, const std::vector<Work>& lines,
                    std::size_t most_spans);
Timeline TimelineFromJson(const Parsed& spans, const std::vector<Work>& lines);

Json GapToJson(const Gap& gap);
Gap GapFromJson(const Parsed& gap);

Json GpuToJson(const GpuInfo& gpu);
GpuInfo GpuFromJson(const Parsed& entry);

Json DiagnosisToJson(const Diagnosis& diagnosis);
Diagnosis DiagnosisFromJson(const Parsed& entry);

}  // namespace kernelgate::internal
