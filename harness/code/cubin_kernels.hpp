#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "result/machine_code.hpp"

namespace kernelgate::internal {

struct CubinKernel {
  struct Function {
    std::uint32_t index;  ///< In the table of symbols.
    std::string symbol;
  };

  MachineCode code;
  std::vector<Function> functions;  ///< Itself, and then those that it calls.
  bool awaits_link = false;  ///< Its calls, and so its needs, are known only after device linking.
};

/// The image must be whole.
std::vector<CubinKernel> KernelsInCubin(std::string_view image);

}  // namespace kernelgate::internal
