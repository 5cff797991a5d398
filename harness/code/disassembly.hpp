#pragma once

#include <filesystem>
#include <vector>

#include "code/cubin_kernels.hpp"

namespace kernelgate::internal {

/// The instructions of each of these kernels of a cubin, by nvdisasm. Throws an Error that names
/// `source`, the user's file.
std::vector<Instructions> Disassemble(const std::filesystem::path& cubin,
                                      const std::vector<const CubinKernel*>& kernels,
                                      const std::filesystem::path& source);

}  // namespace kernelgate::internal
