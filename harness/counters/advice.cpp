#include "counters/advice.hpp"

#include <algorithm>
#include <filesystem>

#include "base/text.hpp"
#include "gpu/stacks.hpp"

namespace kernelgate::internal {
namespace {

std::string TritonAdvice(const Flaw& flaw) {
  switch (flaw.kind) {
    case Flaw::Kind::kFewBlocks:
    case Flaw::Kind::kRaggedWave:
      return "Launch more programs, each with a smaller block.";
    case Flaw::Kind::kOccupancy:
      return "Try a smaller block, fewer num_stages or another num_warps.";
    case Flaw::Kind::kUncoalesced:
      return "Let one axis of the block be contiguous in memory; to transpose, use a 2D block.";
    case Flaw::Kind::kSpills:
      return "Use a smaller block, or more num_warps.";
    case Flaw::Kind::kAtomics:
      return "Reduce the block first, as with tl.sum, and add the result once.";
    case Flaw::Kind::kDoublePrecision:
      return "If floats are meant, convert with .to(tl.float32).";
    case Flaw::Kind::kReloads:
    case Flaw::Kind::kLatency:
      return "Try a larger block.";
    case Flaw::Kind::kSlowPipe:
      return flaw.advice;
    default:
      return "";  // Its compiler lays out shared memory and threads.
  }
}

}  // namespace

Language LanguageOf(std::string_view kernel, const KernelProfile* profile, const CallLog& log) {
  constexpr std::string_view kOfTorchCompile = "/torchinductor_";
  if (profile != nullptr && !profile->lines.empty()) {
    const std::string& source = profile->lines.begin()->first.path;
    if (Has(source, kOfTorchCompile)) return Language::kNone;
    return std::filesystem::path(source).extension() == ".py" ? Language::kTriton : Language::kCuda;
  }
  const auto launch = std::find_if(log.steps.begin(), log.steps.end(), [&](const Step& step) {
    return step.record.name == kernel && step.site.stack;
  });
  if (launch == log.steps.end()) return Language::kCuda;
  const std::string binary = BinaryThatCalled(*launch->site.stack);
  if (IsSystemLibrary(binary) || Has(binary, "-packages/") || Has(binary, kOfTorchCompile))
    return Language::kNone;
  return Has(binary, "/__triton_launcher.") || Has(binary, "/cuda_utils.") ? Language::kTriton
                                                                           : Language::kCuda;
}

void FitAdvice(Language language, std::vector<Flaw>& flaws) {
  if (language == Language::kCuda) return;
  for (Flaw& flaw : flaws) flaw.advice = language == Language::kTriton ? TritonAdvice(flaw) : "";
}

}  // namespace kernelgate::internal
