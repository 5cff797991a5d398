#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace kernelgate::internal {

/// Where a loaded object keeps the address of a function that another object defines.
struct Import {
  std::string library;  ///< The importing object's path; empty for the executable.
  std::uintptr_t slot;
  bool is_sealed;  ///< The loader made the slot's page read-only once it had filled it.
};

/// In all objects that are loaded now.
std::vector<Import> ImportsOf(std::string_view symbol);

}  // namespace kernelgate::internal
