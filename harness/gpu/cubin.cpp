#include "gpu/cubin.hpp"

#include <algorithm>
#include <cstddef>
#include <set>
#include <vector>

#include "base/text.hpp"
#include "gpu/elf_image.hpp"
#include "trace/records.hpp"

namespace kernelgate::internal {
namespace {

using elf::AttributesIn;
using elf::Elf;
using elf::From;
using elf::Read;

constexpr std::uint8_t kExternalSymbols = 0x0f;  // With those of the functions that it calls.
constexpr std::uint8_t kFrameSize = 0x11;
constexpr std::uint8_t kStackSize = 0x12;  // With the frames of the functions that it calls.

using Kernels = std::map<std::string_view, KernelCode>;

void ReadStackSizes(const Elf& elf, const Elf64_Shdr& section, Kernels& kernels) {
  std::map<std::string_view, std::uint32_t> sizes;
  for (const auto& [id, words] : AttributesIn(elf.Contents(section))) {
    if (id != kFrameSize && id != kStackSize) continue;
    // An open size is written as Resources::kUnknown, which is the largest number.
    std::uint32_t& size = sizes[elf.Symbol(section, Read<std::uint32_t>(words, 0))];
    size = std::max(size, Read<std::uint32_t>(words, 4));
  }
  for (const auto& [symbol, size] : sizes) kernels[symbol].local_bytes = size;
}

// Dynamic parallelism and graphs both start work through a function of the driver's.
bool CallsALauncher(const Elf& elf, const Elf64_Shdr& section) {
  for (const auto& [id, words] : AttributesIn(elf.Contents(section))) {
    for (std::size_t at = 0; id == kExternalSymbols && at < words.size(); at += 4) {
      const std::string_view name = elf.Symbol(section, Read<std::uint32_t>(words, at));
      if (name == "cudaGraphLaunch" || (StartsWith(name, "__cuda") && Has(name, "LaunchDevice")))
        return true;
    }
  }
  return false;
}

// The size of the frame that an entry of .debug_frame sets up: DW_CFA_def_cfa of register R1.
std::uint64_t FrameSize(std::string_view entry) {
  constexpr std::string_view kDefinesFrame = "\x0c\x81\x80\x80\x28";
  const std::size_t at = entry.find(kDefinesFrame);
  if (at == std::string_view::npos) return 0;
  std::uint64_t size = 0;
  unsigned shift = 0;
  for (const char digit : From(entry, at + kDefinesFrame.size()).substr(0, 5)) {
    size |= static_cast<std::uint64_t>(digit & 0x7f) << shift;
    shift += 7;
    if ((digit & 0x80) == 0) break;
  }
  return size;
}

// Within one file, the compiler leaves recursion and alloca out of a kernel's stack size without a
// mark. Its tables for unwinding show them: as frames that do not fit that size, and as a frame
// pointer.
void FindOpenStacks(const Elf& elf, const std::vector<Elf64_Shdr>& relocations, Kernels& kernels) {
  constexpr std::string_view kKeepsFramePointer = "\x08\x82\x80\x80\x28";  // DW_CFA_same_value R2.
  // DW_OP_bregx R2. The compiler's own routines, as for division, keep their return address there.
  constexpr std::string_view kReturnsByIt = "\x92\x82\x80\x80\x28";
  constexpr std::size_t kHeader = 12;  // A mark of 64-bit DWARF, and the entry's length.
  std::string_view frames;
  std::map<std::uint64_t, std::string_view> symbol_at;
  for (const Elf64_Shdr& section : relocations) {
    frames = elf.Contents(elf.Section(section.sh_info));
    const std::string_view table = elf.Contents(section);
    const std::size_t stride = section.sh_type == SHT_RELA ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
    for (std::size_t at = 0; at < table.size(); at += stride) {
      const auto relocation = Read<Elf64_Rel>(table, at);
      symbol_at[relocation.r_offset] = elf.Symbol(section, ELF64_R_SYM(relocation.r_info));
    }
  }

  std::map<std::string_view, std::uint64_t> in_frames;
  std::set<std::string_view> growing;
  bool has_frame_pointer = false;
  for (std::size_t at = 0; Read<std::uint32_t>(frames, at) == UINT32_MAX;) {
    const std::string_view entry =
        From(frames, at + kHeader).substr(0, Read<std::uint64_t>(frames, at + 4));
    // Each function's entry follows a common one, which starts with all bits set.
    if (Read<std::uint64_t>(entry, 0) == UINT64_MAX) {
      has_frame_pointer = Has(entry, kKeepsFramePointer) && !Has(entry, kReturnsByIt);
    } else {
      const std::string_view symbol = symbol_at[at + kHeader + 8];
      in_frames[symbol] += FrameSize(entry);
      if (has_frame_pointer) growing.insert(symbol);
    }
    at += kHeader + entry.size();
  }
  for (auto& [symbol, code] : kernels) {
    code.frame_bytes = in_frames[symbol];
    if (growing.count(symbol) > 0 || code.frame_bytes > code.local_bytes)
      code.local_bytes = Resources::kUnknown;
  }
}

}  // namespace

Kernels ReadCubin(std::string_view image) {
  constexpr std::string_view kOfKernel = ".nv.info.";
  if (!StartsWith(image, ELFMAG)) return {};
  const Elf elf(image);
  Kernels kernels;
  std::vector<Elf64_Shdr> frame_relocations;
  for (std::size_t i = 0; i < std::min(elf.sections(), image.size()); ++i) {
    const Elf64_Shdr section = elf.Section(i);
    const std::string_view name = elf.Name(section);
    if (name == ".nv.info") ReadStackSizes(elf, section, kernels);
    if (name == ".rel.debug_frame" || name == ".rela.debug_frame")
      frame_relocations.push_back(section);
    if (StartsWith(name, kOfKernel) && CallsALauncher(elf, section))
      kernels[name.substr(kOfKernel.size())].launches_work = true;
  }
  FindOpenStacks(elf, frame_relocations, kernels);
  return kernels;
}

}  // namespace kernelgate::internal
