#include "kernelgate/detail/imports.hpp"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <map>
#include <utility>

namespace kernelgate::internal {
namespace {

struct ImportSearch {
  std::string_view symbol;
  std::string_view library;
  const std::function<void(const Import&)>& visit;
};

template <typename T>
T* LoadedAt(std::uintptr_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

bool IsSealed(std::uintptr_t slot, const dl_phdr_info& object) {
  const auto page_size = static_cast<std::uintptr_t>(getpagesize());
  for (int i = 0; i < object.dlpi_phnum; ++i) {
    const ElfW(Phdr)& part = object.dlpi_phdr[i];
    const std::uintptr_t start = object.dlpi_addr + part.p_vaddr;
    // The loader seals only whole pages of this part.
    if (part.p_type == PT_GNU_RELRO)
      return slot >= start && slot < (start + part.p_memsz) / page_size * page_size;
  }
  return false;
}

int SearchObject(dl_phdr_info* object, std::size_t /*size*/, void* data) {
  const ImportSearch& search = *static_cast<ImportSearch*>(data);
  if (std::string_view(object->dlpi_name).find(search.library) == std::string_view::npos) return 0;
  std::map<ElfW(Sxword), std::uintptr_t> dynamic;
  for (int i = 0; i < object->dlpi_phnum; ++i) {
    const ElfW(Phdr)& part = object->dlpi_phdr[i];
    if (part.p_type != PT_DYNAMIC) continue;
    for (const auto* entry = LoadedAt<ElfW(Dyn)>(object->dlpi_addr + part.p_vaddr);
         entry->d_tag != DT_NULL; ++entry)
      dynamic[entry->d_tag] = entry->d_un.d_ptr;
  }
  // The loader has made most of these addresses absolute.
  const auto address = [&](ElfW(Sxword) tag) {
    return dynamic[tag] + (dynamic[tag] < object->dlpi_addr ? object->dlpi_addr : 0);
  };
  const auto* const symbols = LoadedAt<ElfW(Sym)>(address(DT_SYMTAB));
  const char* const names = LoadedAt<char>(address(DT_STRTAB));
  for (const auto& [table, size] :
       {std::pair(DT_JMPREL, DT_PLTRELSZ), std::pair(DT_RELA, DT_RELASZ)}) {
    const auto* const slots = LoadedAt<ElfW(Rela)>(address(table));
    const std::size_t count = dynamic[size] / sizeof(*slots);
    // Those that name no symbol come first, and may be millions.
    for (std::size_t i = table == DT_RELA ? dynamic[DT_RELACOUNT] : 0; i < count; ++i) {
      const ElfW(Sym)& symbol = symbols[ELF64_R_SYM(slots[i].r_info)];
      if (symbol.st_shndx != SHN_UNDEF || search.symbol != names + symbol.st_name) continue;
      const std::uintptr_t slot = object->dlpi_addr + slots[i].r_offset;
      search.visit({object->dlpi_name, slot, IsSealed(slot, *object)});
    }
  }
  return 0;
}

}  // namespace

void VisitImports(std::string_view symbol, const std::function<void(const Import&)>& visit) {
  VisitImports(symbol, "", visit);
}

void VisitImports(std::string_view symbol, std::string_view library,
                  const std::function<void(const Import&)>& visit) {
  ImportSearch search = {symbol, library, visit};
  dl_iterate_phdr(SearchObject, &search);
}

bool Redirect(const Import& import, void* function) {
  const auto page_size = static_cast<std::uintptr_t>(getpagesize());
  void* const page = LoadedAt<void>(import.slot / page_size * page_size);
  if (import.is_sealed && mprotect(page, page_size, PROT_READ | PROT_WRITE) != 0) return false;
  *LoadedAt<void*>(import.slot) = function;
  if (import.is_sealed) mprotect(page, page_size, PROT_READ);
  return true;
}

}  // namespace kernelgate::internal
