#pragma once

// Baselines store these names. Of the libraries only libiberty spells them alike, and neither the
// compiler nor the CUDA Toolkit brings it, so a build without a network would lack it.

#include <optional>
#include <string>
#include <string_view>

namespace kernelgate::internal {

/// Begins the parameters of a name where they could not be read.
inline constexpr std::string_view kMangledParameters = "(mangled ";

/// The C++ library's demangler; nothing for what it refuses, such as over 1,024 characters.
std::optional<std::string> DemangleShort(const std::string& symbol);

/// Demangles a symbol of any length, in the same spelling. Parameters that hold expressions come
/// out as "(...)". Nothing where the name itself holds one.
std::optional<std::string> DemangleLong(std::string_view symbol);

}  // namespace kernelgate::internal
