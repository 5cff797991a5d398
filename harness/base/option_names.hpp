#pragma once

#include <string>
#include <string_view>

namespace kernelgate::internal {

/// How the frontend at hand writes one of the Options, such as "MaxTime".
using OptionSpeller = std::string (*)(std::string_view option);

inline OptionSpeller option_speller = [](std::string_view option) {
  return "Options::" + std::string(option);
};

inline std::string OptionName(std::string_view option) { return option_speller(option); }

}  // namespace kernelgate::internal
