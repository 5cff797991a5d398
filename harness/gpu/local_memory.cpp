#include "gpu/local_memory.hpp"

#include <elf.h>

#include <algorithm>
#include <cstddef>

#include "base/text.hpp"
#include "trace/records.hpp"

namespace kernelgate::internal {
namespace {

// The section .nv.info is a series of attributes. `cuobjdump -elf` prints them.
struct Attribute {
  std::uint8_t format;
  std::uint8_t id;
  std::uint16_t size;  // Of what follows, in the format kSized.
  std::uint32_t symbol;
  std::uint32_t value;
};
constexpr std::uint8_t kSized = 4;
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

 private:
  std::string_view image_;
  Elf64_Ehdr header_;
};

}  // namespace

void LocalMemory::AddModule(std::string_view image) {
  if (!StartsWith(image, ELFMAG)) return;
  const Elf elf(image);
  const std::lock_guard lock(mutex_);
  for (std::size_t i = 0; i < std::min(elf.sections(), image.size()); ++i) {
    const Elf64_Shdr section = elf.Section(i);
    if (elf.Text(elf.names(), section.sh_name) != ".nv.info") continue;
    const Elf64_Shdr symbols = elf.Section(section.sh_link);
    for (std::string_view rest = elf.Contents(section); !rest.empty();) {
      const auto attribute = Read<Attribute>(rest, 0);
      const bool is_sized = attribute.format == kSized;
      rest = From(rest, offsetof(Attribute, symbol) + (is_sized ? attribute.size : 0));
      // Recursion leaves the stack's size open, and then the frame's is the least it needs.
      if (!is_sized || (attribute.id != kFrameSize && attribute.id != kStackSize) ||
          attribute.value == Resources::kUnknown) {
        continue;
      }
      const auto symbol =
          Read<Elf64_Sym>(elf.Contents(symbols), attribute.symbol * sizeof(Elf64_Sym));
      std::uint32_t& bytes = bytes_[std::string(elf.Text(symbols.sh_link, symbol.st_name))];
      bytes = std::max(bytes, attribute.value);
    }
  }
}

std::uint32_t LocalMemory::BytesOf(std::string_view symbol) const {
  const std::lock_guard lock(mutex_);
  const auto found = bytes_.find(symbol);
  return found != bytes_.end() ? found->second : Resources::kUnknown;
}

}  // namespace kernelgate::internal
