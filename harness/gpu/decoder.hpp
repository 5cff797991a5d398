#pragma once

#include <cstddef>
#include <cstdint>

#include "gpu/cupti.hpp"
#include "gpu/loaded_code.hpp"
#include "trace/records.hpp"

namespace kernelgate::internal {

/// Appends the kernels, copies and memsets in one of CUPTI's buffers. Needs no GPU.
void DecodeBuffer(const Cupti& cupti, LoadedCode& loaded_code, std::uint8_t* buffer,
                  std::size_t size, Records& records);

}  // namespace kernelgate::internal
