#pragma once

#include <string>
#include <string_view>

namespace kernelgate::internal {

/// The demangled form of a symbol, without the parts that differ between builds. It is kept for the
/// life of the process. Thread-safe.
std::string_view InternKernelName(std::string_view symbol);

/// A demangled name without its return type and parameters.
std::string_view BareName(std::string_view demangled);

/// The bare name without anonymous namespaces.
std::string PlainKernelName(std::string_view demangled);

/// The plain name, with `<...>` for template arguments that make it long.
std::string OutlineName(std::string_view demangled);

/// The bare name up to its template arguments.
std::string_view WithoutArguments(std::string_view demangled);

/// Whether its template arguments could not be demangled, so that a glob may miss them.
bool IsPartlyMangled(std::string_view name);

}  // namespace kernelgate::internal
