#include "command/code_gate.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <future>
#include <iostream>
#include <map>
#include <numeric>
#include <regex>

#include "code/device_code.hpp"
#include "formats/baseline_store.hpp"
#include "formats/result_reader.hpp"
#include "gate/code_changes.hpp"
#include "gate/unused_rules.hpp"
#include "trace/short_names.hpp"

namespace kernelgate::internal {
namespace {

namespace fs = std::filesystem;

std::set<int> ParseArchitectures(const std::vector<std::string>& names) {
  std::set<int> architectures;
  for (const std::string& name : names) {
    std::smatch parts;
    if (!std::regex_match(name, parts, std::regex("(?:sm_)?([1-9][0-9]{1,2})[af]?")))
      throw Error(fmt::format("--arch '{}' is no architecture. Write one such as sm_90.", name));
    architectures.insert(std::stoi(parts[1]));
  }
  return architectures;
}

std::unique_ptr<DeviceCode> ReadKernels(const fs::path& path, const std::set<int>& architectures) {
  auto code = std::make_unique<DeviceCode>(std::vector{path}, architectures);
  std::set<int> lacking = architectures;
  for (const MachineCode& kernel : code->kernels()) lacking.erase(kernel.architecture);
  if (!lacking.empty()) {
    throw Error(fmt::format(
        "'{}' has no kernel for {}. Build it for that, or leave out --arch to see what it has.",
        path.string(), ArchitectureName(*lacking.begin())));
  }
  if (code->kernels().empty()) {
    throw Error(fmt::format(
        "'{}' has no device code with a kernel. Name the executable, library, "
        "object, cubin or folder that holds the compiled kernels. Link LTO objects first.",
        path.string()));
  }
  return code;
}

// Without a library's version, so that its baseline outlasts a release.
std::string NameOfBinary(const fs::path& path) {
  const std::string name = (fs::absolute(path) / "").lexically_normal().parent_path().filename();
  return std::regex_replace(name, std::regex(R"(\.so[.0-9]+$)"), ".so");
}

Judged RowOfKernel(const MachineCode& code, const std::string& file) {
  ObservationData seen;
  seen.executable = file;
  seen.name = DisplayName(code.signature) + "/" + ArchitectureName(code.architecture);
  seen.timer = Timer::kNone;
  seen.why_untimed =
      "Machine code has only kernel_registers, kernel_local_bytes, kernel_shared_bytes, "
      "code_bytes and code_fp64. A rule's match chooses the kernels.";
  seen.values = {{"kernel_registers", code.resources.registers},
                 {"kernel_shared_bytes", code.resources.shared_bytes},
                 {"code_bytes", static_cast<double>(code.bytes)}};
  if (code.resources.local_bytes != Resources::kUnknown) {
    seen.values["kernel_local_bytes"] = code.resources.local_bytes;
  } else {
    seen.absent["kernel_local_bytes"] =
        "It has no bound, as the kernel recurses or calls alloca. Limit other kernels by a rule.";
  }
  if (code.instructions) {
    seen.values["code_fp64"] = code.instructions->Count(kFp64Instructions);
  } else {
    seen.absent["code_fp64"] =
        "Code that did not change was not disassembled. Give the limit to kernelgate code.";
  }
  GpuDetails& gpu = seen.gpu.emplace();
  gpu.origin = Origin::kCode;
  gpu.device.name = ArchitectureName(code.architecture);
  gpu.code = code;
  return {Observation(std::move(seen))};
}

Report RowsOfKernels(const DeviceCode& code, const std::string& file) {
  Report report;
  report.executable = file;
  for (const MachineCode& kernel : code.kernels())
    report.judged.push_back(RowOfKernel(kernel, file));
  return report;
}

// Of the kernels that the other side lacks as they are, and of those that share the signature of
// one that only it has.
std::vector<std::size_t> PlacesOfChanged(const DeviceCode& code,
                                         const std::vector<MachineCode>& others) {
  std::set<std::size_t> changed;
  std::set<std::string_view> only_there;
  for (const auto& [was, is] : PairCode(others, code.kernels())) {
    if (was && !is) only_there.insert(others[*was].signature);
    if (is && (!was || others[*was].Identity() != code.kernels()[*is].Identity()))
      changed.insert(*is);
  }
  for (std::size_t i = 0; i < code.kernels().size(); ++i) {
    if (only_there.count(code.kernels()[i].signature) > 0) changed.insert(i);
  }
  return {changed.begin(), changed.end()};
}

bool LimitsFp64(const Gate& gate) {
  const auto has_it = [](const std::vector<Limit>& limits) {
    return std::any_of(limits.begin(), limits.end(),
                       [](const Limit& one) { return one.metric.text() == "code_fp64"; });
  };
  const std::vector<Rule>& rules = gate.rules.all();
  return has_it(gate.limits) || std::any_of(rules.begin(), rules.end(),
                                            [&](const Rule& rule) { return has_it(rule.limits); });
}

void JudgeKernels(const Gate& gate, const Policy& policy, Report& report) {
  for (Judged& one : report.judged) {
    Judge({}, gate, one);
    const std::optional<GpuDetails>& gpu = one->gpu;
    if (!gpu || !gpu->code || !gpu->code->instructions) continue;
    const auto& lines = gpu->code->instructions->lines;
    for (const auto& [metric, kind] : {std::pair("code_fp64", kFp64Instructions),
                                       std::pair("kernel_local_bytes", kLocalAccesses)}) {
      for (Check& check : one.checks) {
        if (check.verdict == Verdict::kFail && StartsWith(check.message, metric) &&
            lines.count(kind) > 0)
          check.evidence = {fmt::format("at {}", fmt::join(lines.at(kind), ", "))};
      }
    }
  }
  Catalogue catalogue{Catalogue::Of::kResults, true};
  catalogue.is_partial = policy.missing == Policy::Missing::kNone;
  ReportUnusedRules(gate, catalogue, report);
}

// It replaces all kernels of the file for the architectures that it has.
void StoreKernels(const fs::path& baseline, const std::vector<Judged>& rows) {
  const auto merge = [](const std::vector<Judged>& old, const std::vector<Judged>& fresh) {
    std::set<std::pair<std::string, std::string>> replaced;
    for (const Judged& one : fresh) replaced.emplace(one->executable, one->gpu_name());
    std::vector<Judged> kept;
    for (const Judged& one : old) {
      if (replaced.count({one->executable, std::string(one->gpu_name())}) == 0) kept.push_back(one);
    }
    for (const Judged& one : fresh) kept.push_back({one.observation});
    return kept;
  };
  for (const fs::path& file : UpdateBaseline(baseline, rows, merge))
    std::cerr << "Updated " << file.string() << '\n';
}

// A baseline may serve several files.
Report StoredKernels(const fs::path& baseline, const std::string& file,
                     const std::set<int>& architectures, std::vector<MachineCode>& kernels) {
  Report stored;
  const Report all = ReadResults({baseline});
  for (const Judged& one : all.judged) {
    const std::optional<GpuDetails>& gpu = one->gpu;
    if (!gpu || !gpu->code || one->executable != file) continue;
    if (!architectures.empty() && architectures.count(gpu->code->architecture) == 0) continue;
    stored.judged.push_back(one);
    kernels.push_back(*gpu->code);
  }
  return stored;
}

}  // namespace

Report GateCode(const CodeRequest& request, const Gate& gate, const Policy& policy) {
  const std::set<int> architectures = ParseArchitectures(request.architectures);
  std::future<std::unique_ptr<DeviceCode>> reading_old;
  if (request.against)
    reading_old = std::async([&] { return ReadKernels(*request.against, architectures); });
  const std::unique_ptr<DeviceCode> code = ReadKernels(request.path, architectures);
  const std::string file = NameOfBinary(request.path);

  std::optional<Report> old;
  std::vector<std::size_t> places(code->kernels().size());
  std::iota(places.begin(), places.end(), 0);
  std::vector<std::size_t> changed = places;
  if (request.against) {
    const std::unique_ptr<DeviceCode> old_code = reading_old.get();
    changed = PlacesOfChanged(*code, old_code->kernels());
    old_code->Disassemble(PlacesOfChanged(*old_code, code->kernels()));
    old = RowsOfKernels(*old_code, file);
  } else if (request.baseline && !request.update_baseline) {
    std::vector<MachineCode> stored;
    old = StoredKernels(*request.baseline, file, architectures, stored);
    changed = PlacesOfChanged(*code, stored);
  }
  code->Disassemble(LimitsFp64(gate) ? places : changed);

  Report report = RowsOfKernels(*code, file);
  JudgeKernels(gate, policy, report);
  if (old) CompareCode(*old, policy, report);
  if (request.baseline && request.update_baseline) StoreKernels(*request.baseline, report.judged);
  return report;
}

}  // namespace kernelgate::internal
