#pragma once

// For each flaw that Options::Explain knows, a kernel that has it and its cure.

#include <vector>

#include "kernels/support.hpp"

namespace samples {

/// The floats in an exhibit's input and in its output.
inline constexpr unsigned kExhibitSize = 1U << 24U;

/// Both kernels give the same output, to within rounding, in an array that starts as zeros.
struct Exhibit {
  using Launch = void (*)(const float* in, float* out);

  const char* name;
  const char* flaw;  ///< As the finding is called.
  Launch flawed;
  Launch cured;
};

std::vector<Exhibit> MemoryExhibits();
std::vector<Exhibit> ArithmeticExhibits();
std::vector<Exhibit> LaunchExhibits();

inline std::vector<Exhibit> Gallery() {
  std::vector<Exhibit> all;
  for (const auto part : {MemoryExhibits, ArithmeticExhibits, LaunchExhibits}) {
    for (const Exhibit& exhibit : part()) all.push_back(exhibit);
  }
  return all;
}

/// Eighths from 0 to 7/8 in no order, so that sums of them are exact.
DeviceFloats ExhibitInput();

/// Whether two arrays of kExhibitSize agree to within 0.1%.
bool AreClose(const float* a, const float* b);

}  // namespace samples
