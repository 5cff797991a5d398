#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

namespace kernelgate::internal {

/// What some of a kernel's instructions did. All but the samples are exact, and are of one call.
struct CodeCost {
  double samples = 0;  ///< Of the warps' program counters: where the time goes.
  double instructions = 0;
  double thread_instructions = 0;
  double sectors = 0;  ///< Of global memory.
  double ideal_sectors = 0;
  double wavefronts = 0;  ///< Of shared memory.
  double ideal_wavefronts = 0;
  double local_sectors = 0;
  double atomics = 0;
  double loads = 0;      ///< From global memory.
  double load_bits = 0;  ///< The sum of their widths for one thread.

  CodeCost& operator+=(const CodeCost& more);
};

inline constexpr std::array<std::pair<const char*, double CodeCost::*>, 11> kCodeCosts = {{
    {"samples", &CodeCost::samples},
    {"instructions", &CodeCost::instructions},
    {"thread_instructions", &CodeCost::thread_instructions},
    {"sectors", &CodeCost::sectors},
    {"ideal_sectors", &CodeCost::ideal_sectors},
    {"wavefronts", &CodeCost::wavefronts},
    {"ideal_wavefronts", &CodeCost::ideal_wavefronts},
    {"local_sectors", &CodeCost::local_sectors},
    {"atomics", &CodeCost::atomics},
    {"loads", &CodeCost::loads},
    {"load_bits", &CodeCost::load_bits},
}};

inline CodeCost& CodeCost::operator+=(const CodeCost& more) {
  for (const auto& [name, part] : kCodeCosts) this->*part += more.*part;
  return *this;
}

/// A routine of the compiler's, as for pow, has its name for a path, and no line.
struct SourcePlace {
  std::string path;
  std::uint64_t file_bytes = 0;  ///< When it was compiled; 0 where that is unknown.
  std::uint32_t line = 0;

  bool operator<(const SourcePlace& other) const {
    return std::tie(path, line) < std::tie(other.path, other.line);
  }
};

struct KernelProfile {
  CodeCost total;
  std::map<SourcePlace, CodeCost> lines;  ///< Empty without line information.
};
using KernelProfiles = std::map<std::string_view, KernelProfile>;

/// A line as results keep it.
struct SourceLine {
  std::string place;  ///< Such as "encoder.cu:76".
  std::string text;   ///< Empty where the file is gone, or has changed since the build.
  CodeCost cost;
};

}  // namespace kernelgate::internal
