#pragma once

#include <atomic>
#include <cstddef>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "code/cubin_kernels.hpp"
#include "command/tools.hpp"

namespace kernelgate::internal {

/// The kernels in some files and folders, each once, in the order of their names.
class DeviceCode {
 public:
  /// Without architectures, it takes all that they have. Throws Error.
  DeviceCode(const std::vector<std::filesystem::path>& paths, const std::set<int>& architectures);

  const std::vector<MachineCode>& kernels() const { return kernels_; }

  /// Gives the kernels at these places their instructions. Throws Error.
  void Disassemble(const std::vector<std::size_t>& places);

 private:
  struct Cubin {
    std::string image;
    std::filesystem::path source;
    std::vector<CubinKernel> kernels;
  };
  struct Ptx {
    std::string text;
    std::filesystem::path source;
  };

  std::filesystem::path NewPath();
  void AddCubin(std::string image, const std::filesystem::path& source);
  void ListKernels(const std::set<int>& architectures);
  void NameFiles(const std::filesystem::path& folder);
  void AssembleWhatIsLacking(const std::vector<Ptx>& modules, const std::set<int>& architectures);

  PrivateFolder folder_;
  std::atomic<std::size_t> files_ = 0;
  std::vector<Cubin> cubins_;
  std::vector<MachineCode> kernels_;
  std::vector<std::pair<const Cubin*, const CubinKernel*>> homes_;  // Of each of the kernels.
};

}  // namespace kernelgate::internal
