#include "gpu/cubin.hpp"

#include <elf.h>

#include <algorithm>
#include <cstddef>
#include <vector>

#include "base/text.hpp"
#include "trace/records.hpp"

namespace kernelgate::internal {
namespace {

// The sections .nv.info and .nv.info.KERNEL are series of attributes. `cuobjdump -elf` prints them.
struct CubinAttribute {
  std::uint8_t id;
  std::string_view words;
};
constexpr std::uint8_t kExternalSymbols = 0x0f;  // With those of the functions that it calls.
constexpr std::uint8_t kFrameSize = 0x11;
constexpr std::uint8_t kStackSize = 0x12;  // With the frames of the functions that it calls.

std::string_view From(std::string_view bytes, std::size_t offset) {
  return bytes.substr(std::min(offset, bytes.size()));
}

// What lies past the end reads as zeros.
template <typename T>
T Read(std::string_view bytes, std::size_t offset) {
  T value{};
  From(bytes, offset).copy(reinterpret_cast<char*>(&value), sizeof(value));
  return value;
}

class Elf {
 public:
  explicit Elf(std::string_view image) : image_(image), header_(Read<Elf64_Ehdr>(image, 0)) {}

  // A file with very many sections keeps these two numbers in the first.
  std::size_t sections() const {
    return header_.e_shnum != 0 ? header_.e_shnum : Section(0).sh_size;
  }
  std::size_t names() const {
    return header_.e_shstrndx != SHN_XINDEX ? header_.e_shstrndx : Section(0).sh_link;
  }

  Elf64_Shdr Section(std::size_t index) const {
    return Read<Elf64_Shdr>(image_, header_.e_shoff + index * sizeof(Elf64_Shdr));
  }

  std::string_view Contents(const Elf64_Shdr& section) const {
    return From(image_, section.sh_offset).substr(0, section.sh_size);
  }

  std::string_view Text(std::size_t table, std::size_t offset) const {
    const std::string_view rest = From(Contents(Section(table)), offset);
    return rest.substr(
        0, static_cast<std::size_t>(std::find(rest.begin(), rest.end(), '\0') - rest.begin()));
  }

  std::string_view Name(const Elf64_Shdr& section) const { return Text(names(), section.sh_name); }

  /// Of a symbol that the section refers to.
  std::string_view Symbol(const Elf64_Shdr& section, std::size_t index) const {
    const Elf64_Shdr symbols = Section(section.sh_link);
    return Text(symbols.sh_link,
                Read<Elf64_Sym>(Contents(symbols), index * sizeof(Elf64_Sym)).st_name);
  }

 private:
  std::string_view image_;
  Elf64_Ehdr header_;
};

std::vector<CubinAttribute> AttributesIn(std::string_view rest) {
  constexpr std::uint8_t kSized = 4;  // The format in which a size is followed by that many bytes.
  std::vector<CubinAttribute> attributes;
  while (!rest.empty()) {
    const std::size_t size =
        Read<std::uint8_t>(rest, 0) == kSized ? Read<std::uint16_t>(rest, 2) : 0;
    attributes.push_back({Read<std::uint8_t>(rest, 1), From(rest, 4).substr(0, size)});
    rest = From(rest, 4 + size);
  }
  return attributes;
}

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
  bool has_frame_pointer = false;
  for (std::size_t at = 0; Read<std::uint32_t>(frames, at) == UINT32_MAX;) {
    const std::string_view entry =
        From(frames, at + kHeader).substr(0, Read<std::uint64_t>(frames, at + 4));
    // Each function's entry follows a common one, which starts with all bits set.
    if (Read<std::uint64_t>(entry, 0) == UINT64_MAX) {
      has_frame_pointer = Has(entry, kKeepsFramePointer);
    } else {
      in_frames[symbol_at[at + kHeader + 8]] +=
          has_frame_pointer ? Resources::kUnknown : FrameSize(entry);
    }
    at += kHeader + entry.size();
  }
  for (auto& [symbol, code] : kernels) {
    if (in_frames[symbol] > code.local_bytes) code.local_bytes = Resources::kUnknown;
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
