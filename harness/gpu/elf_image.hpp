#pragma once

#include <elf.h>

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

namespace kernelgate::internal::elf {

// The sections .nv.info and .nv.info.KERNEL are series of attributes. `cuobjdump -elf` prints them.
struct CubinAttribute {
  std::uint8_t id;
  std::string_view words;
};

inline std::string_view From(std::string_view bytes, std::size_t offset) {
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

  /// Where its last table ends. A file that is shorter has been cut off.
  std::uint64_t size() const {
    return std::max(header_.e_shoff + std::max<std::size_t>(1, sections()) * sizeof(Elf64_Shdr),
                    header_.e_phoff + header_.e_phnum * sizeof(Elf64_Phdr));
  }
  const Elf64_Ehdr& header() const { return header_; }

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

inline std::vector<CubinAttribute> AttributesIn(std::string_view rest) {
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

}  // namespace kernelgate::internal::elf
