#include "code/extraction.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <fstream>
#include <map>
#include <sstream>

#include "base/files.hpp"
#include "base/text.hpp"
#include "code/cuda_tools.hpp"
#include "command/tools.hpp"
#include "gpu/elf_image.hpp"
#include "result/machine_code.hpp"

namespace kernelgate::internal {
namespace {

namespace fs = std::filesystem;

// Of a large library, only the tables are read.
class MappedFile {
 public:
  explicit MappedFile(const fs::path& file) : size_(fs::file_size(file)) {
    const int descriptor = open(file.c_str(), O_RDONLY | O_CLOEXEC);
    start_ = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, descriptor, 0);
    close(descriptor);
    if (start_ == MAP_FAILED)
      throw Error(fmt::format("Cannot map '{}'. Copy it to a local disk.", file.string()));
  }
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile() { munmap(start_, size_); }

  std::string_view bytes() const { return {static_cast<const char*>(start_), size_}; }

 private:
  std::size_t size_;
  void* start_;
};

void RequireWhole(std::string_view image, const fs::path& file) {
  if (!StartsWith(image, ELFMAG) || image.size() < sizeof(Elf64_Ehdr) ||
      elf::Elf(image).size() > image.size())
    throw Error(fmt::format("'{}' is cut off or damaged. Build or copy it again.", file.string()));
}

bool HasFatbin(const elf::Elf& host) {
  for (std::size_t i = 0; i < host.sections(); ++i) {
    const std::string_view name = host.Name(host.Section(i));
    if (name == ".nv_fatbin" || name == "__nv_relfatbin") return true;
  }
  return false;
}

// Runs cuobjdump with -xelf or -xptx, and returns what it writes under each name.
std::vector<std::string> Dump(const fs::path& file, const std::vector<std::string>& flags) {
  const PrivateFolder folder;
  const auto run = [&](const std::string& redirections) {
    std::vector<std::string> command = {"sh",
                                        "-c",
                                        R"(cd "$0" && exec "$@" )" + redirections,
                                        folder.path(),
                                        FindCudaTool("cuobjdump"),
                                        fs::absolute(file)};
    command.insert(command.end(), flags.begin(), flags.end());
    const ToolRun dump = RunTool(command);
    if (!dump.succeeded && !Has(dump.output, "does not contain device code"))
      ThrowToolError("cuobjdump", file, dump.output);
    return dump.output;
  };
  const std::string listing = run("");
  std::map<std::string, int> times_written;
  std::istringstream lines(listing);
  for (std::string line; std::getline(lines, line);) {
    if (!StartsWith(line, "Extracting ")) continue;
    const std::size_t start = line.find(": ") + 2;
    const std::string_view extension = flags[0] == "-xelf" ? ".cubin" : ".ptx";
    ++times_written[line.substr(
        start, line.find(extension, line.find(".sm_", start)) + extension.size() - start)];
  }
  std::vector<std::string> contents;
  for (const auto& [name, times] : times_written) {
    const fs::path path = folder.path() / name;
    if (times == 1) contents.push_back(ReadFile(path));
  }
  // Sources of one name overwrite each other's files, so those are taken one after another from a
  // pipe.
  for (const auto& [name, times] : times_written) {
    if (times == 1) continue;
    fs::remove(folder.path() / name);
    fs::create_symlink("/dev/fd/3", folder.path() / name);
  }
  if (contents.size() < times_written.size()) contents.push_back(run("3>&1 >/dev/null 2>&1"));
  return contents;
}

}  // namespace

Images ExtractImages(const fs::path& file, int architecture) {
  if (file.extension() == ".ptx") return {{}, {ReadFile(file)}};
  std::string magic(8, '\0');
  if (!std::ifstream(file, std::ios::binary).read(magic.data(), 8)) {
    // This throws if it cannot be opened.
    if (ReadFile(file).empty() && file.extension() == ".cubin") RequireWhole("", file);
    return {};
  }
  if (StartsWith(magic, ELFMAG)) {
    const MappedFile mapped(file);
    const std::string_view image = mapped.bytes();
    if (image[EI_CLASS] != ELFCLASS64) return {};
    RequireWhole(image, file);
    if (elf::Elf(image).header().e_machine == EM_CUDA) return {{std::string(image)}, {}};
    if (!HasFatbin(elf::Elf(image))) return {};
  } else if (magic != "!<arch>\n" && !StartsWith(magic, "\x50\xed\x55\xba")) {
    return {};
  }
  std::vector<std::string> of_cubins = {"-xelf", "all"};
  std::vector<std::string> of_ptx = {"-xptx", "all"};
  if (architecture != 0) {
    of_cubins.insert(of_cubins.end(), {"-arch", ArchitectureName(architecture)});
    of_ptx[1] = "." + ArchitectureName(architecture);
    for (int older = 50; older < architecture; ++older) of_ptx[1] += ",." + ArchitectureName(older);
  }
  auto ptx = std::async(std::launch::async, [&] { return Dump(file, of_ptx); });
  Images images;
  for (const std::string& series : Dump(file, of_cubins)) {
    for (std::string_view rest = series; !rest.empty();) {
      RequireWhole(rest, file);
      images.cubins.emplace_back(rest.substr(0, elf::Elf(rest).size()));
      rest = elf::From(rest, rest.find(ELFMAG, images.cubins.back().size()));
    }
  }
  for (const std::string& series : ptx.get()) {
    for (std::size_t at = series.find(".version "); at != std::string::npos;) {
      const std::size_t next = series.find("\n.version ", at + 1);
      const std::string_view text = std::string_view(series).substr(at, next - at);
      images.ptx.emplace_back(text.substr(0, text.find('\0')));
      at = next;
    }
  }
  return images;
}

}  // namespace kernelgate::internal
