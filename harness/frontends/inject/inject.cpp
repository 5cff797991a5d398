// The library that CUDA loads into a program under `kernelgate run`. It is not linked to the core,
// because the program may hold the core of another release, and two would clash.

#include <dlfcn.h>

#include <filesystem>

extern "C" int InitializeInjection() {
  void* core = RTLD_DEFAULT;
  const bool has_core = dlsym(core, "_ZN10kernelgate8ExitCodeENS_7VerdictE") != nullptr;
  if (Dl_info self{}; !has_core && dladdr(reinterpret_cast<void*>(InitializeInjection), &self) != 0)
    core = dlopen(std::filesystem::path(self.dli_fname).replace_filename(KERNELGATE_CORE).c_str(),
                  RTLD_NOW);
  // If it is missing, the command finds no profile and says so.
  if (void* const trace = dlsym(core, "kernelgate_trace_program"))
    reinterpret_cast<void (*)()>(trace)();
  return 1;
}
