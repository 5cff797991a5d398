#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

#include "kernelgate/options.hpp"

namespace kernelgate {

enum class ActivityKind : std::uint8_t { kKernel, kCopy, kMemset };

enum class Direction : std::uint8_t {
  kNone,
  kHostToDevice,
  kDeviceToHost,
  kDeviceToDevice,
  kPeerToPeer,
  kHostToHost,
};

enum class MemoryKind : std::uint8_t { kNone, kPageable, kPinned, kDevice, kArray, kManaged };

struct Dim3 {
  std::uint32_t x = 1;
  std::uint32_t y = 1;
  std::uint32_t z = 1;

  bool operator==(const Dim3& other) const { return x == other.x && y == other.y && z == other.z; }
  bool operator!=(const Dim3& other) const { return !(*this == other); }
};

/// One kernel, copy or memset that ran on a device.
struct Activity {
  ActivityKind kind = ActivityKind::kKernel;
  /// A kernel's whole demangled name, or a label such as "[memcpy H2D]".
  std::string name;
  /// A number that tells streams apart within the process.
  std::uint32_t stream = 0;
  /// The NVTX ranges that were open at its launch.
  std::vector<std::string> ranges;

  // Of a kernel.
  Dim3 grid;
  Dim3 block;

  // Of a copy or memset.
  std::uint64_t bytes = 0;
  std::uint32_t count = 1;  ///< A batch of copies is one activity.
  Direction direction = Direction::kNone;
  MemoryKind source = MemoryKind::kNone;
  MemoryKind destination = MemoryKind::kNone;

  // As traced, which slows some kernels and widens the gaps between launches.
  Seconds start{};  ///< After that of the call's first activity.
  Seconds duration{};
};

std::ostream& operator<<(std::ostream& out, const Dim3& size);
std::ostream& operator<<(std::ostream& out, const Activity& activity);

}  // namespace kernelgate
