#include "code/cubin_kernels.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "gpu/cubin.hpp"
#include "gpu/elf_image.hpp"
#include "trace/kernel_names.hpp"

namespace kernelgate::internal {
namespace {

class CubinTables {
 public:
  explicit CubinTables(std::string_view image) : elf_(image) {
    for (std::size_t i = 0; i < elf_.sections(); ++i) {
      const Elf64_Shdr section = elf_.Section(i);
      sections_[elf_.Name(section)] = section;
    }
  }

  // Before version 8 of the format, it was the lowest byte.
  int Architecture() const {
    const Elf64_Ehdr& header = elf_.header();
    return static_cast<int>((header.e_flags >> (header.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0)) &
                            0xff);
  }

  Elf64_Shdr Named(const std::string& name) const {
    const auto found = sections_.find(name);
    return found != sections_.end() ? found->second : Elf64_Shdr{};
  }
  std::string_view Contents(const std::string& name) const { return elf_.Contents(Named(name)); }

  // Those with a section of their own, by index; and whether each is a kernel.
  std::map<std::uint32_t, std::pair<std::string, bool>> Functions() const {
    constexpr unsigned kIsEntry = 0x10;
    const std::string_view table = Contents(".symtab");
    const Elf64_Word names = Named(".symtab").sh_link;
    std::map<std::uint32_t, std::pair<std::string, bool>> functions;
    for (std::uint32_t i = 0; i < table.size() / sizeof(Elf64_Sym); ++i) {
      const auto symbol = elf::Read<Elf64_Sym>(table, i * sizeof(Elf64_Sym));
      if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
      const std::string name(elf_.Text(names, symbol.st_name));
      if (sections_.count(".text." + name) > 0)
        functions[i] = {name, (symbol.st_other & kIsEntry) != 0};
    }
    return functions;
  }

  // The table starts with a mark and the direct calls. Further marks start other lists.
  std::multimap<std::uint32_t, std::uint32_t> Calls() const {
    const std::string_view table = Contents(".nv.callgraph");
    std::multimap<std::uint32_t, std::uint32_t> calls;
    for (std::size_t at = 8; elf::Read<std::uint32_t>(table, at) != 0; at += 8)
      calls.emplace(elf::Read<std::uint32_t>(table, at), elf::Read<std::uint32_t>(table, at + 4));
    return calls;
  }

  // Whether calling it leaves anything to the linker. The driver's and compiler's routines do not.
  bool NeedsLinking(std::uint32_t callee) const {
    const std::string_view name = elf_.Symbol(Named(".nv.callgraph"), callee);
    return elf_.header().e_type == ET_REL && !StartsWith(name, "__cuda") &&
           name != "__assertfail" && name != "vprintf" && name != "malloc" && name != "free";
  }

  std::map<std::uint32_t, std::uint32_t> Registers() const {
    constexpr std::uint8_t kRegisterCount = 0x2f;
    std::map<std::uint32_t, std::uint32_t> counts;
    for (const auto& [id, words] : elf::AttributesIn(Contents(".nv.info"))) {
      if (id == kRegisterCount)
        counts[elf::Read<std::uint32_t>(words, 0)] = elf::Read<std::uint32_t>(words, 4);
    }
    return counts;
  }

 private:
  elf::Elf elf_;
  std::map<std::string_view, Elf64_Shdr> sections_;
};

}  // namespace

std::vector<CubinKernel> KernelsInCubin(std::string_view image) {
  const CubinTables cubin(image);
  const auto functions = cubin.Functions();
  const auto calls = cubin.Calls();
  auto registers = cubin.Registers();
  auto stacks = ReadCubin(image);
  std::set<std::uint32_t> called;
  std::vector<CubinKernel> kernels;
  for (const auto& [index, function] : functions) {
    const auto& [symbol, is_kernel] = function;
    if (!is_kernel) continue;
    auto& [code, parts, awaits_link] = kernels.emplace_back();
    code.signature = InternKernelName(symbol);
    code.architecture = cubin.Architecture();
    code.resources = {registers[index], stacks[symbol].local_bytes,
                      static_cast<std::uint32_t>(cubin.Named(".nv.shared." + symbol).sh_size)};
    parts = {{index, symbol}};
    std::set<std::uint32_t> reached = {index};
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const std::string_view text = cubin.Contents(".text." + parts[i].symbol);
      code.bytes += text.size();
      code.frame_bytes += stacks[parts[i].symbol].frame_bytes;
      // A sum does not depend on the order of the symbols. Bank 2 has the compiler's constants.
      code.hash +=
          StableHash(text) + StableHash(cubin.Contents(".nv.constant2." + parts[i].symbol));
      for (auto [call, end] = calls.equal_range(parts[i].index); call != end; ++call) {
        awaits_link = awaits_link || cubin.NeedsLinking(call->second);
        const auto callee = functions.find(call->second);
        if (callee != functions.end() && reached.insert(callee->first).second)
          parts.push_back({callee->first, callee->second.first});
      }
    }
    called.merge(reached);
  }
  std::uint64_t context = StableHash(cubin.Contents(".nv.constant3"));
  for (const auto& [index, function] : functions) {
    if (called.count(index) == 0) context += StableHash(cubin.Contents(".text." + function.first));
  }
  for (CubinKernel& kernel : kernels) kernel.code.context_hash = context;
  return kernels;
}

}  // namespace kernelgate::internal
