// Runs the line programs of DWARF 2 to 4 (section 6.2 of the standard), with NVIDIA's opcode for
// inlined calls. CUPTI's own lookup gives only the innermost line, which is often a header's.

#include "gpu/line_table.hpp"

#include <deque>
#include <filesystem>
#include <set>

#include "base/text.hpp"
#include "gpu/elf_image.hpp"

namespace kernelgate::internal {
namespace {

// What lies past the end reads as zeros.
struct DwarfCursor {
  std::string_view bytes;
  std::size_t at = 0;

  template <typename T>
  T Fixed() {
    return elf::Read<T>(bytes, std::exchange(at, at + sizeof(T)));
  }

  std::uint64_t Leb(bool is_signed = false) {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 57; shift += 7) {
      const std::uint64_t digit = Fixed<std::uint8_t>();
      value |= (digit & 0x7f) << shift;
      if ((digit & 0x80) != 0) continue;
      return is_signed && (digit & 0x40) != 0 ? value | (UINT64_MAX << (shift + 7)) : value;
    }
    return value;
  }

  std::string_view Text() {
    const std::string_view rest = elf::From(bytes, at);
    const std::string_view text = rest.substr(0, rest.find('\0'));
    at += text.size() + 1;
    return text;
  }
};

struct LineRow {
  std::uint64_t offset = 0;
  SourcePlace place;
  const LineRow* caller = nullptr;  // The row at which it was inlined.
};

using RowsByFunction = std::map<std::string_view, std::deque<LineRow>>;

// By the place in .debug_line that they fill: a function, and an offset within it.
using LineRelocations = std::map<std::uint64_t, std::pair<std::string_view, std::uint64_t>>;

// The kernel or function in whose section a symbol lies.
std::string_view OwnerOf(const elf::Elf& elf, const Elf64_Sym& symbol) {
  constexpr std::string_view kOfCode = ".text.";
  return elf::From(elf.Name(elf.Section(symbol.st_shndx)), kOfCode.size());
}

void ReadRelocations(const elf::Elf& elf, const Elf64_Shdr& section, LineRelocations& found) {
  const std::string_view table = elf.Contents(section);
  const std::string_view symbols = elf.Contents(elf.Section(section.sh_link));
  const std::size_t stride = section.sh_type == SHT_RELA ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
  for (std::size_t at = 0; at < table.size(); at += stride) {
    const auto entry = elf::Read<Elf64_Rela>(table.substr(at, stride), 0);
    const auto symbol =
        elf::Read<Elf64_Sym>(symbols, ELF64_R_SYM(entry.r_info) * sizeof(Elf64_Sym));
    found[entry.r_offset] = {OwnerOf(elf, symbol),
                             symbol.st_value + static_cast<std::uint64_t>(entry.r_addend)};
  }
}

class LineProgram {
 public:
  // `in` stands after the unit's length, and ends with the unit.
  explicit LineProgram(DwarfCursor in) : in_(in) {
    const auto version = in_.Fixed<std::uint16_t>();
    const auto header_bytes = in_.Fixed<std::uint32_t>();
    const std::size_t start = in_.at + header_bytes;
    step_ = in_.Fixed<std::uint8_t>();
    in_.at += version >= 4 ? 2 : 1;
    line_base_ = in_.Fixed<std::int8_t>();  // NOLINT(bugprone-signed-char-misuse): it is a number.
    line_range_ = in_.Fixed<std::uint8_t>();
    for (auto count = in_.Fixed<std::uint8_t>(); count > 1; --count)
      operands_.push_back(in_.Fixed<std::uint8_t>());
    std::vector<std::filesystem::path> folders = {""};
    for (std::string_view name; !(name = in_.Text()).empty();) folders.emplace_back(name);
    for (std::string_view name; !(name = in_.Text()).empty();) {
      const std::uint64_t folder = in_.Leb();
      in_.Leb();  // Its date, which a checkout changes.
      const std::filesystem::path path = folders[folder < folders.size() ? folder : 0] / name;
      files_.push_back({path.lexically_normal(), in_.Leb()});
    }
    in_.at = version <= 4 && line_range_ > 0 ? start : in_.bytes.size();
  }

  void Run(const LineRelocations& relocations, RowsByFunction& rows) {
    enum : std::uint8_t { kExtended, kCopy, kAddPc, kAddLine, kFile, kConstAddPc = 8, kFixedAddPc };
    const auto first_special = static_cast<unsigned>(operands_.size());
    while (in_.at < in_.bytes.size()) {
      const unsigned opcode = in_.Fixed<std::uint8_t>();
      if (opcode >= first_special) {
        now_.offset += (opcode - first_special) / line_range_ * step_;
        now_.line += line_base_ + (opcode - first_special) % line_range_;
        AddRow(rows);
      } else if (opcode == kExtended) {
        RunExtended(relocations);
      } else if (opcode == kCopy) {
        AddRow(rows);
      } else if (opcode == kAddPc) {
        now_.offset += in_.Leb() * step_;
      } else if (opcode == kAddLine) {
        now_.line += static_cast<std::int64_t>(in_.Leb(true));
      } else if (opcode == kFile) {
        now_.file = in_.Leb();
      } else if (opcode == kConstAddPc) {
        now_.offset += (255 - first_special) / line_range_ * step_;
      } else if (opcode == kFixedAddPc) {
        now_.offset += in_.Fixed<std::uint16_t>();
      } else {
        for (auto count = operands_[opcode]; count > 0; --count) in_.Leb();
      }
    }
  }

 private:
  struct Registers {
    std::string_view function;
    std::uint64_t offset = 0;
    std::uint64_t file = 1;
    std::int64_t line = 1;
    std::uint64_t caller = 0;
    std::vector<const LineRow*> sequence = {nullptr};  // Its rows are numbered from 1.
  };

  void RunExtended(const LineRelocations& relocations) {
    enum : std::uint8_t { kEndSequence = 1, kSetAddress, kInlinedCall = 0x90 };
    const std::uint64_t length = std::min<std::uint64_t>(in_.Leb(), in_.bytes.size());
    const std::size_t end = in_.at + length;
    const auto opcode = in_.Fixed<std::uint8_t>();
    if (opcode == kEndSequence) now_ = {};
    if (opcode == kInlinedCall) now_.caller = in_.Leb();
    if (const auto found = relocations.find(in_.at);
        opcode == kSetAddress && found != relocations.end()) {
      now_.function = found->second.first;
      now_.offset = found->second.second + in_.Fixed<std::uint64_t>();
    }
    in_.at = end;
  }

  void AddRow(RowsByFunction& rows) {
    LineRow row = {now_.offset, files_[now_.file < files_.size() ? now_.file : 0],
                   now_.sequence[now_.caller < now_.sequence.size() ? now_.caller : 0]};
    row.place.line = static_cast<std::uint32_t>(now_.line);
    now_.sequence.push_back(&rows[now_.function].emplace_back(std::move(row)));
  }

  DwarfCursor in_;
  std::uint64_t step_ = 1;
  std::int64_t line_base_ = 0;
  unsigned line_range_ = 0;
  std::vector<std::uint8_t> operands_ = {0};  // How many each standard opcode has.
  std::vector<SourcePlace> files_ = {{}};
  Registers now_;
};

bool IsInstalledFile(const std::string& path) {
  return StartsWith(path, "/usr/") || Has(path, "/targets/") || Has(path, "-packages/");
}

std::map<std::uint64_t, SourcePlace> UsersLines(const std::deque<LineRow>& rows) {
  std::map<std::string_view, std::set<std::uint32_t>> lines_in;
  for (const LineRow& row : rows) lines_in[row.place.path].insert(row.place.line);
  const std::string& own = rows.front().place.path;
  const std::size_t own_lines = IsInstalledFile(own) ? 0 : lines_in[own].size();
  std::map<std::uint64_t, SourcePlace> lines;
  for (const LineRow& row : rows) {
    const LineRow* chosen = &row;
    for (; chosen->caller != nullptr; chosen = chosen->caller) {
      const std::string& path = chosen->place.path;
      if (path == own || (!IsInstalledFile(path) && lines_in[path].size() > own_lines)) break;
    }
    lines[row.offset] = chosen->place.line > 0 ? chosen->place : SourcePlace();
  }
  return lines;
}

}  // namespace

LineTable::LineTable(std::string_view cubin) {
  if (!StartsWith(cubin, ELFMAG)) return;
  const elf::Elf elf(cubin);
  std::string_view programs;
  LineRelocations relocations;
  Elf64_Shdr symbols{};
  for (std::size_t i = 0; i < std::min(elf.sections(), cubin.size()); ++i) {
    const Elf64_Shdr section = elf.Section(i);
    const std::string_view name = elf.Name(section);
    if (name == ".symtab") symbols = section;
    if (name == ".debug_line") programs = elf.Contents(section);
    if (name == ".rel.debug_line" || name == ".rela.debug_line")
      ReadRelocations(elf, section, relocations);
  }
  RowsByFunction rows;
  for (DwarfCursor in = {programs}; in.at < programs.size();) {
    const auto length = in.Fixed<std::uint32_t>();
    LineProgram({programs.substr(0, in.at + length), in.at}).Run(relocations, rows);
    in.at += length;
  }
  for (const auto& [function, own] : rows) functions_.emplace(function, UsersLines(own));

  // The compiler's routines follow their kernel's code, and would count toward its last line.
  const std::string_view table = elf.Contents(symbols);
  for (std::size_t at = 0; at < table.size(); at += sizeof(Elf64_Sym)) {
    const auto symbol = elf::Read<Elf64_Sym>(table, at);
    const auto lines = functions_.find(OwnerOf(elf, symbol));
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_value == 0 ||
        lines == functions_.end())
      continue;
    const std::string_view name = elf.Text(symbols.sh_link, symbol.st_name);
    lines->second.try_emplace(symbol.st_value,
                              SourcePlace{std::string(name.substr(name.rfind('$') + 1))});
  }
}

const SourcePlace* LineTable::Find(std::string_view function, std::uint64_t offset) const {
  const auto lines = functions_.find(function);
  if (lines == functions_.end()) return nullptr;
  const auto next = lines->second.upper_bound(offset);
  if (next == lines->second.begin()) return nullptr;
  const SourcePlace& place = std::prev(next)->second;
  return place.path.empty() ? nullptr : &place;
}

}  // namespace kernelgate::internal
