#include "session/sudden_exit.hpp"

#include <link.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <map>
#include <string_view>

#include "base/host.hpp"

namespace kernelgate::internal {
namespace {

pid_t finishing_process = 0;
sem_t finish_wanted;
std::atomic<bool> is_finished = false;

// It may be called in a signal handler, or with a lock held that finishing needs.
void AwaitFinish() {
  constexpr int kMostMilliseconds = 5000;
  if (getpid() != finishing_process) return;  // A forked child has no such thread.
  sem_post(&finish_wanted);
  const timespec millisecond = {0, 1'000'000};
  for (int waited = 0; waited < kMostMilliseconds && !is_finished; ++waited)
    nanosleep(&millisecond, nullptr);
}

void ExitOnceFinished(int status) {
  AwaitFinish();
  syscall(SYS_exit_group, status);
}

void DieOnceFinished(int signal) {
  AwaitFinish();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

template <typename T>
T* At(std::uintptr_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

void Overwrite(std::uintptr_t slot, const dl_phdr_info& object) {
  const auto page_size = static_cast<std::uintptr_t>(getpagesize());
  bool is_sealed =
      false;  // The loader makes whole pages of this part read-only once it has filled them.
  for (int i = 0; i < object.dlpi_phnum; ++i) {
    const ElfW(Phdr)& part = object.dlpi_phdr[i];
    const std::uintptr_t start = object.dlpi_addr + part.p_vaddr;
    if (part.p_type == PT_GNU_RELRO)
      is_sealed = slot >= start && slot < (start + part.p_memsz) / page_size * page_size;
  }
  void* const page = At<void>(slot / page_size * page_size);
  if (is_sealed && mprotect(page, page_size, PROT_READ | PROT_WRITE) != 0) return;
  *At<void (*)(int)>(slot) = ExitOnceFinished;
  if (is_sealed) mprotect(page, page_size, PROT_READ);
}

// _exit has no hook. So the slots through which a loaded object calls it are filled anew.
int RedirectExit(dl_phdr_info* object, std::size_t /*size*/, void* /*unused*/) {
  std::map<ElfW(Sxword), std::uintptr_t> dynamic;
  for (int i = 0; i < object->dlpi_phnum; ++i) {
    const ElfW(Phdr)& part = object->dlpi_phdr[i];
    if (part.p_type != PT_DYNAMIC) continue;
    for (const auto* entry = At<const ElfW(Dyn)>(object->dlpi_addr + part.p_vaddr);
         entry->d_tag != DT_NULL; ++entry)
      dynamic[entry->d_tag] = entry->d_un.d_ptr;
  }
  // The loader has made most of these addresses absolute.
  const auto address = [&](ElfW(Sxword) tag) {
    return dynamic[tag] + (dynamic[tag] < object->dlpi_addr ? object->dlpi_addr : 0);
  };
  const auto* const symbols = At<const ElfW(Sym)>(address(DT_SYMTAB));
  const char* const names = At<const char>(address(DT_STRTAB));
  for (const auto& [table, size] :
       {std::pair(DT_JMPREL, DT_PLTRELSZ), std::pair(DT_RELA, DT_RELASZ)}) {
    const auto* const slots = At<const ElfW(Rela)>(address(table));
    // Those that name no symbol come first, and may be millions.
    for (std::size_t i = table == DT_RELA ? dynamic[DT_RELACOUNT] : 0;
         i < dynamic[size] / sizeof(*slots); ++i) {
      const ElfW(Sym)& symbol = symbols[ELF64_R_SYM(slots[i].r_info)];
      if (symbol.st_shndx != SHN_UNDEF) continue;
      const std::string_view name = names + symbol.st_name;
      if (name == "_exit" || name == "_Exit")
        Overwrite(object->dlpi_addr + slots[i].r_offset, *object);
    }
  }
  return 0;
}

}  // namespace

void FinishBeforeSuddenExit(void (*finish)()) {
  finishing_process = getpid();
  sem_init(&finish_wanted, 0, 0);
  StartDeafThread([finish] {
    while (sem_wait(&finish_wanted) != 0) {
    }
    finish();
    is_finished = true;
  }).detach();

  dl_iterate_phdr(RedirectExit, nullptr);
  std::at_quick_exit(AwaitFinish);
  struct sigaction before {};
  if (sigaction(SIGTERM, nullptr, &before) == 0 && before.sa_handler == SIG_DFL)
    std::signal(SIGTERM, DieOnceFinished);
}

}  // namespace kernelgate::internal
