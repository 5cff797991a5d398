#include "code/device_code.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <fstream>
#include <map>
#include <tuple>

#include "base/files.hpp"
#include "base/text.hpp"
#include "code/cuda_tools.hpp"
#include "code/disassembly.hpp"
#include "code/extraction.hpp"
#include "trace/kernel_names.hpp"

namespace kernelgate::internal {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> FilesIn(const std::vector<fs::path>& paths) {
  std::set<fs::path> files;
  for (const fs::path& path : paths) {
    if (!fs::is_directory(path)) {
      files.insert(path);
      continue;
    }
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path)) {
      if (entry.is_regular_file()) files.insert(fs::canonical(entry.path()));
    }
  }
  return {files.begin(), files.end()};
}

// Each word that follows the directive.
std::vector<std::string> OperandsOf(std::string_view directive, const std::string& ptx) {
  std::vector<std::string> words;
  for (auto at = ptx.find(directive); at != std::string::npos; at = ptx.find(directive, at)) {
    at += directive.size();
    words.push_back(ptx.substr(at, ptx.find_first_of("(, \t\r\n", at) - at));
  }
  return words;
}

// Such as "90a".
std::string TargetOf(const std::string& ptx) {
  const std::vector<std::string> targets = OperandsOf(".target sm_", ptx);
  return targets.empty() ? "0" : targets.front();
}

int NumberOfTarget(const std::string& target) {
  return static_cast<int>(std::strtol(target.c_str(), nullptr, 10));
}

// Kernels of one name stand in the order of their needs, so that like pairs with like.
auto KeyOf(const MachineCode& code) {
  const auto [registers, local, shared] = code.resources;
  return std::tuple(std::string_view(code.signature), code.architecture, local, shared, registers,
                    code.bytes, code.hash);
}
using KernelKey = decltype(KeyOf({}));

void WriteCopy(const fs::path& path, const std::string& contents) {
  if (!(std::ofstream(path, std::ios::binary) << contents << std::flush))
    throw Error(fmt::format("Cannot write '{}'. Set TMPDIR to a folder with room.", path.string()));
}

}  // namespace

DeviceCode::DeviceCode(const std::vector<fs::path>& paths, const std::set<int>& architectures) {
  const std::vector<fs::path> files = FilesIn(paths);
  std::vector<Images> images(files.size());
  InParallel(files.size(), [&](std::size_t i) {
    images[i] = ExtractImages(files[i], architectures.size() == 1 ? *architectures.begin() : 0);
  });
  std::vector<Ptx> modules;
  for (std::size_t i = 0; i < files.size(); ++i) {
    for (std::string& image : images[i].cubins) AddCubin(std::move(image), files[i]);
    for (std::string& text : images[i].ptx) modules.push_back({std::move(text), files[i]});
  }
  AssembleWhatIsLacking(modules, architectures);

  ListKernels(architectures);
  if (paths.size() == 1 && fs::is_directory(paths.front())) NameFiles(fs::canonical(paths.front()));
}

void DeviceCode::ListKernels(const std::set<int>& architectures) {
  using Home = std::pair<const Cubin*, const CubinKernel*>;
  std::map<KernelKey, Home> distinct;
  std::map<std::pair<std::string_view, int>, const Cubin*> unlinked;
  for (const Cubin& cubin : cubins_) {
    for (const CubinKernel& kernel : cubin.kernels) {
      const MachineCode& code = kernel.code;
      if (!architectures.empty() && architectures.count(code.architecture) == 0) continue;
      if (kernel.awaits_link) unlinked[{code.signature, code.architecture}] = &cubin;
      if (!kernel.awaits_link) distinct.try_emplace(KeyOf(code), &cubin, &kernel);
    }
  }
  for (const auto& [key, home] : distinct) {
    homes_.push_back(home);
    kernels_.push_back(home.second->code);
    unlinked.erase({std::get<0>(key), std::get<1>(key)});
  }
  if (unlinked.empty()) return;
  throw Error(fmt::format(
      "{} in '{}' calls functions, and is not device-linked, so its code is not whole. "
      "Name the executable, shared library or -dlink object that it goes into.",
      OutlineName(unlinked.begin()->first.first), unlinked.begin()->second->source.string()));
}

void DeviceCode::NameFiles(const fs::path& folder) {
  using Name = std::tuple<std::string_view, int, std::string_view>;  // With architecture and file.
  std::map<KernelKey, std::size_t> places;
  for (std::size_t i = 0; i < kernels_.size(); ++i) places[KeyOf(kernels_[i])] = i;
  std::map<Name, std::set<std::size_t>> in_file;
  for (const Cubin& cubin : cubins_) {
    for (const CubinKernel& kernel : cubin.kernels) {
      const MachineCode& code = kernel.code;
      if (const auto place = places.find(KeyOf(code)); place != places.end())
        in_file[{code.signature, code.architecture, cubin.source.native()}].insert(place->second);
    }
  }
  for (const auto& [name, its_places] : in_file) {
    if (its_places.size() == 1)
      kernels_[*its_places.begin()].files.insert(
          fs::path(std::get<2>(name)).lexically_relative(folder));
  }
}

fs::path DeviceCode::NewPath() { return folder_.path() / std::to_string(files_++); }

void DeviceCode::AddCubin(std::string image, const fs::path& source) {
  std::vector<CubinKernel> kernels = KernelsInCubin(image);
  cubins_.push_back({std::move(image), source, std::move(kernels)});
}

// As the driver would, it takes the newest PTX that fits.
void DeviceCode::AssembleWhatIsLacking(const std::vector<Ptx>& modules,
                                       const std::set<int>& architectures) {
  std::set<std::pair<std::string, int>> known;  // Architecture 0 stands for any.
  for (const Cubin& cubin : cubins_) {
    for (const CubinKernel& kernel : cubin.kernels) {
      for (const int architecture : {0, kernel.code.architecture})
        known.emplace(kernel.functions.front().symbol, architecture);
    }
  }
  std::multimap<int, const Ptx*, std::greater<>> newest_first;
  for (const Ptx& module : modules)
    newest_first.emplace(NumberOfTarget(TargetOf(module.text)), &module);
  std::vector<std::tuple<const Ptx*, std::string, fs::path>> jobs;
  std::map<std::pair<std::string, int>, int> assembled_from;
  for (const auto& [target, module] : newest_first) {
    for (const int wanted : architectures.empty() ? std::set{0} : architectures) {
      bool is_lacking = false;
      for (const std::string& kernel : OperandsOf(".entry ", module->text)) {
        if ((wanted == 0 || wanted >= target) && known.count({kernel, wanted}) == 0)
          is_lacking |=
              assembled_from.try_emplace({kernel, wanted}, target).first->second == target;
      }
      const bool is_own = wanted == 0 || wanted == target;
      if (is_lacking)
        jobs.emplace_back(module, is_own ? TargetOf(module->text) : std::to_string(wanted),
                          NewPath());
    }
  }
  InParallel(jobs.size(), [&](std::size_t i) {
    const auto& [module, target, output] = jobs[i];
    const std::string input = output.string() + ".ptx";
    WriteCopy(input, module->text);
    const ToolRun run = RunTool(
        {FindCudaTool("ptxas"), "-arch=sm_" + target, "--generate-line-info", input, "-o", output});
    if (!run.succeeded) ThrowToolError("ptxas", module->source, run.output);
  });
  for (const auto& [module, target, output] : jobs) AddCubin(ReadFile(output), module->source);
}

void DeviceCode::Disassemble(const std::vector<std::size_t>& places) {
  constexpr std::uint64_t kBytesOfJob = 1 << 20;  // So that one large cubin uses several cores.
  std::vector<std::vector<std::size_t>> jobs;
  std::map<const Cubin*, std::pair<std::size_t, std::uint64_t>> open;  // The job, and its bytes.
  for (const std::size_t place : places) {
    auto& [job, bytes] = open[homes_.at(place).first];
    if (bytes == 0 || bytes > kBytesOfJob) {
      job = jobs.size();
      bytes = 0;
      jobs.emplace_back();
    }
    jobs[job].push_back(place);
    bytes += kernels_[place].bytes + 1;
  }
  InParallel(jobs.size(), [&](std::size_t job) {
    const Cubin& cubin = *homes_[jobs[job].front()].first;
    std::vector<const CubinKernel*> chosen;
    for (const std::size_t place : jobs[job]) chosen.push_back(homes_[place].second);
    const fs::path copy = NewPath();
    WriteCopy(copy, cubin.image);
    std::vector<Instructions> found = internal::Disassemble(copy, chosen, cubin.source);
    fs::remove(copy);
    for (std::size_t i = 0; i < found.size(); ++i)
      kernels_[jobs[job][i]].instructions = std::move(found[i]);
  });
}

}  // namespace kernelgate::internal
