#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace kernelgate::internal {

/// Where a loaded object keeps the address of a function that another object defines.
struct Import {
  std::string_view library;  ///< The importing object's path; empty for the executable.
  std::uintptr_t slot;
  bool is_sealed;  ///< The loader made the slot's page read-only once it had filled it.
};

/// Searches all loaded objects. None can be unloaded during a visit.
void VisitImports(std::string_view symbol, const std::function<void(const Import&)>& visit);
/// Searches only those whose path holds `library`.
void VisitImports(std::string_view symbol, std::string_view library,
                  const std::function<void(const Import&)>& visit);

/// Makes the importing object call another function. Returns whether that was allowed.
bool Redirect(const Import& import, void* function);

}  // namespace kernelgate::internal
