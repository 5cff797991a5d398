#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "trace/records.hpp"

namespace kernelgate::internal {

/// The two kinds of instruction that can fail the gate.
inline constexpr const char* kFp64Instructions = "fp64 instructions";
inline constexpr const char* kLocalAccesses = "local loads and stores";

/// What the disassembly of a kernel tells.
struct Instructions {
  std::map<std::string, std::uint32_t> counts;  ///< By kind, such as "128-bit loads".
  /// By kind, the few source lines that have most of them.
  std::map<std::string, std::vector<std::string>> lines = {};

  std::uint32_t Count(const std::string& kind) const {
    const auto found = counts.find(kind);
    return found != counts.end() ? found->second : 0;
  }
};

/// One kernel for one architecture, with the functions that it calls.
struct MachineCode {
  std::string signature;  ///< Demangled, without what differs between builds.
  int architecture = 0;   ///< 90 for sm_90 and sm_90a.
  Resources resources;
  std::uint64_t bytes = 0;
  std::uint64_t hash = 0;
  /// Of its file's __constant__ data, and of the functions there that no kernel calls by name.
  std::uint64_t context_hash = 0;
  std::optional<Instructions> instructions;  ///< Only where it was disassembled.
  /// The stack frames of its functions, each once. It stands in for local memory that has no bound.
  std::uint64_t frame_bytes = 0;
  /// Those files of a folder in which it is the only kernel of its signature.
  std::set<std::string> files = {};

  auto Identity() const {
    return std::tie(hash, resources.registers, resources.local_bytes, resources.shared_bytes);
  }
};

inline std::string ArchitectureName(int architecture) {
  return "sm_" + std::to_string(architecture);
}

}  // namespace kernelgate::internal
