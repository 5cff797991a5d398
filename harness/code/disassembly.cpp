#include "code/disassembly.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <set>

#include "base/text.hpp"
#include "code/cuda_tools.hpp"
#include "command/tools.hpp"

namespace kernelgate::internal {
namespace {

// Of an opcode such as "LDG.E.128.CONSTANT".
std::vector<std::string> KindsOf(std::string_view opcode) {
  const std::string_view base = opcode.substr(0, opcode.find('.'));
  const auto is_any = [&](std::initializer_list<std::string_view> names) {
    return std::find(names.begin(), names.end(), base) != names.end();
  };
  std::vector<std::string> kinds;
  if (is_any({"DADD", "DMUL", "DFMA", "DSETP", "DMNMX", "DMMA"}) || Has(opcode, ".F64") ||
      Has(opcode, "64H"))
    kinds.emplace_back(kFp64Instructions);
  if (Has(base, "MMA")) kinds.emplace_back("tensor-core instructions");
  if (is_any({"LDL", "STL"})) kinds.emplace_back(kLocalAccesses);
  if (!is_any({"LDG", "LD", "LDGSTS", "STG", "ST"})) return kinds;
  std::string_view bits = "32";
  for (const std::string_view width : {"8", "16", "64", "128", "256"}) {
    for (const char* sign : {"", "U", "S"}) {
      if (Has(fmt::format("{}.", opcode), fmt::format(".{}{}.", sign, width))) bits = width;
    }
  }
  kinds.push_back(fmt::format("{}-bit {}", bits, base[0] == 'L' ? "loads" : "stores"));
  if (Has(opcode, ".CONSTANT")) kinds.emplace_back("read-only loads");
  return kinds;
}

std::string_view Between(std::string_view text, std::string_view start, std::string_view ends) {
  text.remove_prefix(std::min(text.size(), text.find(start) + start.size()));
  return text.substr(0, text.find_first_of(ends));
}

// By kind, and then by source line.
using InstructionTally = std::map<std::string, std::map<std::string, std::uint32_t>>;

std::map<std::string_view, InstructionTally> TallyByFunction(std::string_view listing) {
  std::map<std::string_view, InstructionTally> tallies;
  InstructionTally* tally = nullptr;
  std::string place;
  bool has_users_line = false;
  while (!listing.empty()) {
    const std::size_t end = std::min(listing.find('\n'), listing.size() - 1);
    std::string_view line = Trim(listing.substr(0, end + 1));
    listing.remove_prefix(end + 1);
    if (StartsWith(line, ".section") && Has(line, ".text.")) {
      tally = &tallies[Between(line, ".text.", ",")];
    } else if (StartsWith(line, ".type")) {
      place.clear();  // The compiler's own routines, as for pow, have no lines.
    } else if (StartsWith(line, "//## File") && !has_users_line) {
      // An inlined function's line comes first, and then those of its callers.
      const std::string_view file = Between(line, "\"", "\"");
      place =
          fmt::format("{}:{}", file.substr(file.rfind('/') + 1), Between(line, "\", line ", " "));
      has_users_line = !Has(file, "/include/");
    } else if (StartsWith(line, "/*") && tally != nullptr) {
      has_users_line = false;
      line = Trim(line.substr(line.find("*/") + 2));
      if (StartsWith(line, "@")) line = Trim(line.substr(line.find(' ') + 1));
      for (const std::string& kind : KindsOf(line.substr(0, line.find_first_of(" ;"))))
        ++(*tally)[kind][place];
    }
  }
  return tallies;
}

Instructions Summarize(const InstructionTally& tally) {
  constexpr std::size_t kMostLines = 3;
  Instructions instructions;
  for (const auto& [kind, by_place] : tally) {
    std::multimap<std::uint32_t, std::string, std::greater<>> by_count;
    for (const auto& [place, count] : by_place) {
      instructions.counts[kind] += count;
      if (!place.empty()) by_count.emplace(count, place);
    }
    for (const auto& [count, place] : by_count) {
      if (instructions.lines[kind].size() < kMostLines) instructions.lines[kind].push_back(place);
    }
  }
  return instructions;
}

}  // namespace

std::vector<Instructions> Disassemble(const std::filesystem::path& cubin,
                                      const std::vector<const CubinKernel*>& kernels,
                                      const std::filesystem::path& source) {
  std::set<std::uint32_t> indices;
  for (const CubinKernel* kernel : kernels) {
    for (const CubinKernel::Function& function : kernel->functions) indices.insert(function.index);
  }
  const ToolRun run =
      RunTool({FindCudaTool("nvdisasm"), "--print-code", "--print-line-info-inline",
               "--no-dataflow", "-fun", fmt::to_string(fmt::join(indices, ",")), cubin});
  if (!run.succeeded) ThrowToolError("nvdisasm", source, run.output);
  const auto tallies = TallyByFunction(run.output);
  std::vector<Instructions> found;
  for (const CubinKernel* kernel : kernels) {
    InstructionTally sum;
    for (const CubinKernel::Function& function : kernel->functions) {
      const auto tally = tallies.find(function.symbol);
      if (tally == tallies.end())
        ThrowToolError("nvdisasm", source, "it lists no " + function.symbol);
      for (const auto& [kind, by_place] : tally->second) {
        for (const auto& [place, count] : by_place) sum[kind][place] += count;
      }
    }
    found.push_back(Summarize(sum));
  }
  return found;
}

}  // namespace kernelgate::internal
