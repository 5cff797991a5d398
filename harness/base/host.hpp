#pragma once

#include <string>

namespace kernelgate::internal {

/// This machine's model of CPU, and how many it has. Machines of one kind give the same text.
const std::string& KindOfHost();

}  // namespace kernelgate::internal
