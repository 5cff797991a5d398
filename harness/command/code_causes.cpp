#include "command/code_causes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <future>
#include <map>

#include "code/device_code.hpp"
#include "command/program.hpp"
#include "gate/code_changes.hpp"
#include "trace/short_names.hpp"

namespace kernelgate::internal {
namespace {

namespace fs = std::filesystem;

std::set<fs::path> WithLibraries(const ProgramPlace& program) {
  std::set<fs::path> files =
      LibrariesOf(program.file, program.folder.empty() ? "." : program.folder);
  files.insert(fs::canonical(program.file));
  return files;
}

// The newest that is no later than the GPU.
int ArchitectureFor(const std::string& capability, const std::vector<MachineCode>& kernels) {
  const int own = static_cast<int>(std::lround(10 * std::strtod(capability.c_str(), nullptr)));
  int best = 0;
  for (const MachineCode& kernel : kernels) {
    if (kernel.architecture <= own) best = std::max(best, kernel.architecture);
  }
  return best;
}

void JoinCode(DeviceCode& before, DeviceCode& after, int architecture, const Policy& policy,
              Notice::Level of_unrun, Report& report) {
  constexpr std::size_t kMostListed = 10;
  std::set<std::string_view> ran;
  for (const Judged& one : report.judged) {
    const std::optional<GpuDetails>& gpu = one->gpu;
    if (!gpu) continue;
    for (const Work& work : gpu->breakdown) ran.insert(work.key.name);
  }
  std::multimap<std::string_view, Cause*> slower;
  for (Change& change : report.changes) {
    for (Cause& cause : change.causes) {
      if (!cause.slower_kernel.empty()) slower.emplace(cause.slower_kernel, &cause);
    }
  }
  std::vector<std::size_t> old_places;
  std::vector<std::size_t> places;
  std::set<std::string_view> unchanged;
  std::size_t unrun = 0;
  for (const auto& [was, is] : PairCode(before.kernels(), after.kernels())) {
    if (!was || !is || after.kernels()[*is].architecture != architecture) continue;
    const MachineCode& old = before.kernels()[*was];
    const MachineCode& code = after.kernels()[*is];
    if (old.Identity() == code.Identity()) {
      if (old.context_hash == code.context_hash) unchanged.insert(code.signature);
      continue;
    }
    const bool is_unrun =
        ran.count(code.signature) == 0 && !policy.Accepts(DisplayName(code.signature));
    if (slower.count(code.signature) == 0 && (!is_unrun || ++unrun > kMostListed)) continue;
    old_places.push_back(*was);
    places.push_back(*is);
  }
  before.Disassemble(old_places);
  after.Disassemble(places);
  for (std::size_t i = 0; i < places.size(); ++i) {
    const MachineCode& code = after.kernels()[places[i]];
    const std::string how =
        fmt::to_string(fmt::join(DescribeCodeChange(before.kernels()[old_places[i]], code), "; "));
    unchanged.erase(code.signature);
    for (auto [at, end] = slower.equal_range(code.signature); at != end; ++at)
      at->second->details.push_back("its machine code changed: " + how);
    if (ran.count(code.signature) > 0) continue;
    report.Add(
        {of_unrun,
         fmt::format("{} changed, but no row ran it: {}. Measure it, or name it in --accept.",
                     DisplayName(code.signature), how)});
  }
  if (unrun > kMostListed) {
    report.Add(
        {of_unrun,
         fmt::format(
             "No row ran {} more kernels that changed. kernelgate code --against lists them.",
             unrun - kMostListed)});
  }
  for (const auto& [kernel, cause] : slower) {
    if (unchanged.count(kernel) > 0)
      cause->details.emplace_back(
          "its machine code is the same, so look at its launch and its data");
  }
}

}  // namespace

void AddCodeCauses(const ProgramPlace& old_program, const ProgramPlace& program,
                   const Policy& policy, Notice::Level of_unrun, Report& report) {
  std::string capability;
  for (const Judged& one : report.judged) {
    if (const std::optional<GpuDetails>& gpu = one->gpu)
      capability = gpu->device.compute_capability;
  }
  if (capability.empty()) return;
  try {
    const std::set<fs::path> old_files = WithLibraries(old_program);
    const std::set<fs::path> files = WithLibraries(program);
    const auto read = [](const std::set<fs::path>& own, const std::set<fs::path>& others) {
      std::vector<fs::path> unshared;
      std::set_difference(own.begin(), own.end(), others.begin(), others.end(),
                          std::back_inserter(unshared));
      return std::make_unique<DeviceCode>(unshared, std::set<int>());
    };
    auto reading_old = std::async([&] { return read(old_files, files); });
    const std::unique_ptr<DeviceCode> after = read(files, old_files);
    JoinCode(*reading_old.get(), *after, ArchitectureFor(capability, after->kernels()), policy,
             of_unrun, report);
  } catch (const Error& error) {
    report.Warn(std::string("The machine code was not compared, so a changed kernel that no row "
                            "runs goes unseen. ") +
                error.what());
  }
}

}  // namespace kernelgate::internal
