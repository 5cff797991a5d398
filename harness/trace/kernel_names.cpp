#include "trace/kernel_names.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <map>
#include <mutex>

#include "base/text.hpp"
#include "trace/long_symbols.hpp"

namespace kernelgate::internal {
namespace {

bool IsDigit(char c) { return std::isdigit(static_cast<unsigned char>(c)) != 0; }

// Takes "3abc" off the front of a mangled name, and returns "abc".
std::string_view TakeIdentifier(std::string_view& rest) {
  std::size_t length = 0;
  const char* const end = std::from_chars(rest.data(), rest.data() + rest.size(), length).ptr;
  rest.remove_prefix(static_cast<std::size_t>(end - rest.data()));
  const std::string_view identifier = rest.substr(0, length);
  rest.remove_prefix(identifier.size());
  return identifier;
}

// Gives each identifier that starts with `prefix` the name of the anonymous namespace.
void MakeAnonymous(std::string_view prefix, std::string& symbol) {
  constexpr std::string_view kAnonymous = "12_GLOBAL__N_1";
  for (auto at = symbol.find(prefix); at != std::string::npos; at = symbol.find(prefix, at + 1)) {
    std::size_t start = at;
    while (start > 0 && at - start < 3 && IsDigit(symbol[start - 1])) --start;
    std::string_view rest = std::string_view(symbol).substr(start);
    if (TakeIdentifier(rest).size() < prefix.size()) continue;
    symbol.replace(start, symbol.size() - rest.size() - start, kAnonymous);
    at = start + kAnonymous.size() - 1;
  }
}

// nvcc names what is private to a file by hashes, which change from build to build.
std::string WithoutHashes(std::string_view symbol) {
  constexpr std::string_view kStatic = "__nv_static_";
  if (StartsWith(symbol, kStatic)) {
    std::string_view rest = symbol.substr(kStatic.size());
    TakeIdentifier(rest);
    if (rest.size() > 2) symbol = rest.substr(2);
  }
  std::string stable(symbol);
  MakeAnonymous("_GLOBAL__N__", stable);
  MakeAnonymous("_INTERNAL_", stable);
  return stable;
}

// CUB and Thrust put their version and the build's architectures in a namespace.
std::string WithoutVersions(std::string name) {
  for (const std::string_view tag : {"::CUB_", "::THRUST_"}) {
    for (auto at = name.find(tag); at != std::string::npos; at = name.find(tag, at + 1)) {
      const std::size_t end = name.find("::", at + tag.size());
      if (end != std::string::npos && IsDigit(name[at + tag.size()])) name.erase(at, end - at);
    }
  }
  return name;
}

// Reads only the name at the front, and leaves the template arguments mangled.
std::string PartlyDemangled(std::string_view symbol) {
  std::string_view rest = symbol.substr(StartsWith(symbol, "_ZN") ? 3 : 2);
  std::vector<std::string_view> scopes;
  while (!rest.empty() && IsDigit(rest.front())) scopes.push_back(TakeIdentifier(rest));
  if (scopes.empty()) return std::string(symbol);
  return fmt::format("{}<{}>", fmt::join(scopes, "::"), rest);
}

std::string Demangle(std::string_view raw_symbol) {
  std::string symbol = WithoutHashes(raw_symbol);
  // Without this test, an extern "C" kernel named `f` would come out as the type `float`.
  if (!StartsWith(symbol, "_Z")) return symbol;
  std::optional<std::string> name = DemangleShort(symbol);
  if (!name) name = DemangleLong(symbol);
  return WithoutVersions(name ? *name : PartlyDemangled(symbol));
}

}  // namespace

std::string_view InternKernelName(std::string_view symbol) {
  struct Table {
    std::mutex mutex;
    std::map<std::string, std::string, std::less<>> names;
  };
  static auto& table = *new Table;  // Leaked: CUPTI's thread may deliver records during exit.
  const std::lock_guard lock(table.mutex);
  auto found = table.names.find(symbol);
  if (found == table.names.end()) {
    found = table.names.emplace(symbol, Demangle(symbol)).first;
  }
  return found->second;
}

bool IsPartlyMangled(std::string_view name) {
  constexpr std::size_t kShortestRefused = 800;  // Of a symbol of over 1,024 characters.
  return Has(name, kMangledParameters) ||
         (name.size() > kShortestRefused && name.find_first_of(" (") == std::string_view::npos);
}

std::string_view BareName(std::string_view demangled) {
  demangled = demangled.substr(0, demangled.find(" [clone "));
  if (demangled.size() > 7 && demangled.substr(demangled.size() - 7) == ") const") {
    demangled.remove_suffix(6);
  }
  if (demangled.empty() || demangled.back() != ')') return demangled;
  // Backwards over the parameters, and then over the name up to any return type.
  int depth = 0;
  std::size_t end = 0;
  for (std::size_t i = demangled.size(); i-- > 0;) {
    const char c = demangled[i];
    if (c == ')' || c == '}' || (end != 0 && c == '>')) ++depth;
    if (c == '(' || c == '{' || (end != 0 && c == '<')) --depth;
    if (depth == 0 && end == 0) end = i;
    if (depth == 0 && c == ' ') return demangled.substr(i + 1, end - i - 1);
  }
  const std::size_t start = StartsWith(demangled, "void ") ? 5 : 0;
  return end > start ? demangled.substr(start, end - start) : demangled;
}

std::string PlainKernelName(std::string_view demangled) {
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  std::string name(BareName(demangled));
  for (auto at = name.find(kAnonymous); at != std::string::npos; at = name.find(kAnonymous, at)) {
    name.erase(at, kAnonymous.size());
  }
  return name;
}

std::string OutlineName(std::string_view demangled) {
  constexpr std::size_t kLongestName = 60;
  std::string name = PlainKernelName(demangled);
  const std::size_t arguments = name.find('<');
  if (name.size() <= kLongestName || arguments == std::string::npos) return name;
  return name.substr(0, arguments) + "<...>";
}

std::string_view WithoutArguments(std::string_view demangled) {
  const std::string_view bare = BareName(demangled);
  return bare.substr(0, bare.find('<'));
}

}  // namespace kernelgate::internal
