#include "code/cuda_tools.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <sstream>

#include "base/text.hpp"

namespace kernelgate::internal {

std::string FindCudaTool(const std::string& name) {
  const char* const path = std::getenv("PATH");
  const char* const toolkit = std::getenv("CUDA_PATH");
  std::istringstream folders(fmt::format("{}:{}/bin", path != nullptr ? path : "",
                                         toolkit != nullptr ? toolkit : "/usr/local/cuda"));
  for (std::string folder; std::getline(folders, folder, ':');) {
    const std::filesystem::path tool = std::filesystem::path(folder) / name;
    if (!folder.empty() && access(tool.c_str(), X_OK) == 0) return std::filesystem::absolute(tool);
  }
  throw Error(fmt::format(
      "{} is not on PATH. It comes with the CUDA Toolkit. Or run 'pip install "
      "{}', and add its folder nvidia/cu13/bin to PATH.",
      name, name == "ptxas" ? "nvidia-cuda-nvcc" : "nvidia-cuda-cuobjdump nvidia-cuda-nvdisasm"));
}

void ThrowToolError(const std::string& tool, const std::filesystem::path& file,
                    const std::string& output) {
  constexpr std::size_t kMostBytes = 300;
  const std::string_view said = Trim(output);
  const std::size_t start = std::min(said.rfind(tool + " "), said.size());
  throw Error(
      fmt::format("{0} cannot read '{1}': {2}. Build the file again, check --arch, or use a {0} "
                  "that is as new as its compiler.",
                  tool, file.string(), said.substr(start < said.size() ? start : 0, kMostBytes)));
}

}  // namespace kernelgate::internal
