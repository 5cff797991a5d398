#pragma once

#include <string>

namespace kernelgate::internal {

/// Valid UTF-8 with '?' for control characters, line breaks included.
std::string Printable(const std::string& text);

/// Printable, with the characters that mean something in XML and HTML as references.
std::string EscapeMarkup(const std::string& text);

}  // namespace kernelgate::internal
