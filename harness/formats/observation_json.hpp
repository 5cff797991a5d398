#pragma once

#include "formats/json_text.hpp"
#include "result/report.hpp"

namespace kernelgate::internal {

// The parts of a result file, which docs/result-file.md describes. What is empty is left out.
// Reading throws Parsed::exception or Error.

Json JudgedToJson(const Judged& judged, std::size_t most_spans = SIZE_MAX);
Judged JudgedFromJson(const Parsed& entry);

/// What a report holds besides its rows and changes.
Json HeadToJson(const Report& report);
void ReadHead(const Parsed& head, Report& report);

}  // namespace kernelgate::internal
