#include "command/launcher.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "gpu/open_ranges.hpp"
#include "kernelgate/error.hpp"

namespace kernelgate::internal {
namespace {

namespace fs = std::filesystem;

constexpr const char* kInjection = "CUDA_INJECTION64_PATH";

class PrivateFolder {
 public:
  PrivateFolder() {
    const char* const parent = std::getenv("TMPDIR");
    std::string path =
        fs::absolute(parent != nullptr && *parent != '\0' ? parent : "/tmp") / "kernelgate-XXXXXX";
    if (mkdtemp(path.data()) == nullptr) {
      throw Error(fmt::format("Cannot create '{}': {}. Set TMPDIR to a writable folder.", path,
                              std::strerror(errno)));
    }
    path_ = path;
  }
  PrivateFolder(const PrivateFolder&) = delete;
  PrivateFolder& operator=(const PrivateFolder&) = delete;
  ~PrivateFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

// CUDA ignores a wrong path without a word.
fs::path InjectedLibrary() {
  if (const std::optional<std::string> other = InjectedTool()) throw Error(*other);
  Dl_info core{};  // It lies beside the core library, which is found by one of its symbols.
  dladdr(dlsym(RTLD_DEFAULT, "InitializeInjectionNvtx2"), &core);
  fs::path path = fs::absolute(core.dli_fname).replace_filename("libkernelgate_inject.so");
  std::error_code ignored;
  if (!fs::exists(path, ignored)) {
    throw Error(fmt::format("'{}' is missing. Build or install kernelgate again.", path.string()));
  }
  return path;
}

}  // namespace

Aftermath LaunchTraced(Launch launch, const Orders& orders) {
  const PrivateFolder folder;
  const Mailbox mailbox(folder.path());
  mailbox.Send(orders);
  launch.variables.insert({{kInjection, InjectedLibrary()},
                           {Mailbox::kVariable, folder.path()},
                           {kRangesVariable, fmt::to_string(fmt::join(orders.ranges, "\n"))},
                           {"KERNELGATE_OUT", ""},
                           {"KERNELGATE_TIMELINE", ""}});
  const Ending ending = Supervise(launch, mailbox);
  mailbox.RequireComplete();
  return {ending, mailbox.ReadJournals(), mailbox.ReadProfiles()};
}

std::optional<std::string> InjectedTool() {
  const char* const other = std::getenv(kInjection);
  if (other == nullptr || *other == '\0') return std::nullopt;
  return fmt::format(
      "Another tool is attached through {}={}, and a process can have only one. Run without it, or "
      "unset the variable.",
      kInjection, other);
}

}  // namespace kernelgate::internal
