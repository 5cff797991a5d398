#pragma once

#include "formats/json_text.hpp"
#include "trace/range_samples.hpp"

namespace kernelgate::internal {

// For the mailbox. Reading throws Parsed::exception or Error.
Json RangesToJson(const SamplesByRange& ranges);
SamplesByRange RangesFromJson(const Parsed& ranges);

}  // namespace kernelgate::internal
