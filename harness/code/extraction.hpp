#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace kernelgate::internal {

/// The cubins and the PTX of one file.
struct Images {
  std::vector<std::string> cubins;
  std::vector<std::string> ptx;
};

/// None for a file of another kind. With an architecture, other cubins may be left out. Throws
/// Error where the file is damaged, or cuobjdump is needed and missing.
Images ExtractImages(const std::filesystem::path& file, int architecture = 0);

}  // namespace kernelgate::internal
