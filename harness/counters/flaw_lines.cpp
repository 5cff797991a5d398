#include "counters/flaw_lines.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace kernelgate::internal {
namespace {

// None if the file's size shows that it is not the one that was compiled.
std::vector<std::string> ReadSource(const SourcePlace& place) {
  constexpr std::size_t kLongestLine = 200;
  std::error_code error;
  const std::uintmax_t bytes = std::filesystem::file_size(place.path, error);
  if (error || (place.file_bytes > 0 && bytes != place.file_bytes)) return {};
  std::vector<std::string> lines;
  std::ifstream file(place.path);
  for (std::string line; std::getline(file, line);) {
    std::replace(line.begin(), line.end(), '\t', ' ');
    lines.push_back(line.substr(0, std::min(kLongestLine, line.find_last_not_of(" \r") + 1)));
  }
  return lines;
}

// How much of a flaw is in some code. Samples would point at the line that waits for a slow access,
// so they serve only where nothing is counted.
double AmountOf(Flaw::Kind flaw, const CodeCost& cost) {
  switch (flaw) {
    case Flaw::Kind::kUncoalesced:
      return cost.sectors - cost.ideal_sectors;
    case Flaw::Kind::kBankConflicts:
      return cost.wavefronts - cost.ideal_wavefronts;
    case Flaw::Kind::kReloads:
      return cost.ideal_sectors + 4 * cost.ideal_wavefronts;
    case Flaw::Kind::kSpills:
      return cost.local_sectors;
    case Flaw::Kind::kAtomics:
      return cost.atomics;
    case Flaw::Kind::kDivergence:
      return 32 * cost.instructions - cost.thread_instructions;
    case Flaw::Kind::kDoublePrecision:
    case Flaw::Kind::kSlowPipe:
    case Flaw::Kind::kLatency:
      return cost.samples;
    default:
      return 0;
  }
}

}  // namespace

void AddSourceLines(const KernelProfile& profile, Diagnosis& diagnosis) {
  diagnosis.cost = profile.total;
  std::map<std::string_view, std::vector<std::string>> sources;
  for (const auto& [place, cost] : profile.lines) {
    if (cost.instructions + cost.samples == 0) continue;
    if (place.line == 0) {
      diagnosis.lines.push_back({place.path, "// The compiler's own " + place.path, cost});
      continue;
    }
    const auto [source, is_new] = sources.try_emplace(place.path);
    if (is_new) source->second = ReadSource(place);
    diagnosis.lines.push_back(
        {fmt::format("{}:{}", std::filesystem::path(place.path).filename().string(), place.line),
         place.line <= source->second.size() ? source->second[place.line - 1] : "", cost});
  }
  for (Flaw& flaw : diagnosis.flaws) {
    double most = 0;
    for (const SourceLine& line : diagnosis.lines) {
      const double amount = AmountOf(flaw.kind, line.cost);
      if (amount > most) flaw.place = line.place;
      most = std::max(most, amount);
    }
  }
}

}  // namespace kernelgate::internal
