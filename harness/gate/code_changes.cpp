#include "gate/code_changes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/text.hpp"
#include "gate/regression.hpp"
#include "result/residency.hpp"
#include "trace/kernel_names.hpp"

namespace kernelgate::internal {
namespace {

// Of blocks of four warps, with no shared memory.
double OccupancyByRegisters(const MachineCode& code) {
  const int sm = code.architecture;
  GpuInfo gpu;
  gpu.sm = {sm == 75 ? 1024 : (sm > 80 && sm < 90) || sm >= 110 ? 1536 : 2048, 32, 65536, 1, 0};
  Work work;
  work.block = {128, 1, 1};
  work.resources.registers = code.resources.registers;
  return ResidencyOf(work, gpu).value_or(Residency{}).occupancy;
}

std::string SizeText(std::uint64_t bytes) {
  return bytes == Resources::kUnknown ? "unbounded"
                                      : Format({static_cast<double>(bytes), Unit::kBytes}, 4);
}

std::string AtLines(const MachineCode& code, const std::string& kind) {
  if (!code.instructions || code.instructions->lines.count(kind) == 0) return "";
  return fmt::format(", at {}", fmt::join(code.instructions->lines.at(kind), ", "));
}

// Where neither side's local memory has a bound, their frames are compared.
std::pair<std::uint64_t, std::uint64_t> LocalBytes(const MachineCode& before,
                                                   const MachineCode& after) {
  const auto was = before.resources.local_bytes;
  const auto is = after.resources.local_bytes;
  if (std::min(was, is) == Resources::kUnknown) return {before.frame_bytes, after.frame_bytes};
  return {was, is};
}

bool StartsFp64(const MachineCode& before, const MachineCode& after) {
  return before.instructions && after.instructions &&
         before.instructions->Count(kFp64Instructions) == 0 &&
         after.instructions->Count(kFp64Instructions) > 0;
}

void AddInstructions(const MachineCode& before, const MachineCode& after,
                     std::vector<std::string>& parts) {
  if (!before.instructions || !after.instructions) return;
  std::map<std::string, std::uint32_t> kinds = before.instructions->counts;
  kinds.insert(after.instructions->counts.begin(), after.instructions->counts.end());
  for (const auto& entry : kinds) {
    const std::string& kind = entry.first;
    const std::uint32_t was = before.instructions->Count(kind);
    const std::uint32_t is = after.instructions->Count(kind);
    if (is == was) continue;
    const bool is_more_fp64 = kind == kFp64Instructions && is > was;
    // Only where most are new do the lines that have most tell of the change.
    const bool has_lines = is >= 2 * was && kind != kLocalAccesses;
    parts.insert(
        is_more_fp64 ? parts.begin() : parts.end(),
        fmt::format("{} {}, was {}{}", kind, is, was, has_lines ? AtLines(after, kind) : ""));
  }
}

struct CodeRows {
  std::vector<Row> rows;
  std::vector<MachineCode> code;
  std::set<int> architectures;
};

// By executable.
std::map<std::string, CodeRows> CodeRowsOf(const Report& report) {
  std::map<std::string, CodeRows> found;
  for (const Row& row : GroupIntoRows(report.judged)) {
    const std::optional<GpuDetails>& gpu = row.Typical().gpu;
    if (!gpu || !gpu->code) continue;
    CodeRows& side = found[row.id.executable];
    side.rows.push_back(row);
    side.code.push_back(*gpu->code);
    side.architectures.insert(gpu->code->architecture);
  }
  return found;
}

Change CompareKernels(const MachineCode& before, const MachineCode& after, const Row& row,
                      const Terms& terms) {
  Change change = ChangeOf(row, Change::Kind::kChanged);
  change.findings = DescribeCodeChange(before, after);
  if (change.findings.empty() && before.context_hash != after.context_hash)
    change.findings = {"only its file's constants, or functions called by pointer, changed"};
  if (change.findings.empty()) return ChangeOf(row, Change::Kind::kSame);

  const auto holds = [&](const char* metric, bool by_default) {
    const auto is_it = [&](const Metric& one) { return one.text() == metric; };
    return std::any_of(terms.requested.begin(), terms.requested.end(), is_it) ||
           (by_default && !terms.Ignores(metric));
  };
  const auto hold = [&](const char* metric, bool by_default, double was, double is) {
    if (is <= was || !holds(metric, by_default)) return;
    change.kind = Change::Kind::kRegressed;
    change.headline = {metric, was, is};
  };
  hold("code_bytes", false, static_cast<double>(before.bytes), static_cast<double>(after.bytes));
  hold("kernel_registers", false, before.resources.registers, after.resources.registers);
  hold("kernel_shared_bytes", false, before.resources.shared_bytes, after.resources.shared_bytes);
  const auto [old_local, local] = LocalBytes(before, after);
  hold("kernel_local_bytes", true, static_cast<double>(old_local), static_cast<double>(local));
  if (before.instructions && after.instructions) {
    hold("code_fp64", StartsFp64(before, after), before.instructions->Count(kFp64Instructions),
         after.instructions->Count(kFp64Instructions));
    const bool is_python = Has(AtLines(after, kFp64Instructions), ".py:");
    if (change.kind == Change::Kind::kRegressed && StartsFp64(before, after) && !is_python)
      change.causes = {
          {"", "Look for a literal without f, or for sinf, cosf or tanf. --accept waives it."}};
  } else if (before.hash != after.hash && holds("code_fp64", true)) {
    change.kind = Change::Kind::kIncomparable;
    change.findings = {
        "It changed, but a file lacks its instructions. Write it without --against."};
  }
  return change;
}

Change NewKernel(const MachineCode& code, const Row& row) {
  Change change = ChangeOf(row, Change::Kind::kNew);
  change.findings = {fmt::format("registers {}; local memory {}{}", code.resources.registers,
                                 SizeText(code.resources.local_bytes),
                                 AtLines(code, kLocalAccesses))};
  if (code.instructions && code.instructions->Count(kFp64Instructions) > 0)
    change.findings.push_back("it uses fp64" + AtLines(code, kFp64Instructions));
  return change;
}

// The most local memory, and any use of fp64, among the kernels of each name.
class WorstCode {
 public:
  void Add(std::string_view name, const MachineCode& code) {
    MachineCode& worst = worst_.try_emplace({name, code.architecture}, code).first->second;
    worst.resources.local_bytes = std::max(worst.resources.local_bytes, code.resources.local_bytes);
    worst.frame_bytes = std::max(worst.frame_bytes, code.frame_bytes);
    if (code.instructions && code.instructions->Count(kFp64Instructions) > 0)
      worst.instructions = code.instructions;
  }

  const MachineCode* Find(std::string_view name, int architecture) const {
    const auto found = worst_.find({name, architecture});
    return found != worst_.end() ? &found->second : nullptr;
  }

 private:
  std::map<std::pair<std::string_view, int>, MachineCode> worst_;
};

// With or without its architecture.
bool NamesKernel(const std::string& glob, const std::string& label) {
  return MatchesGlob(glob, label) || MatchesGlob(glob, label.substr(0, label.rfind('/')));
}

void CompareOneFile(const CodeRows& before, const CodeRows& after, const Policy& policy,
                    Report& report) {
  const auto is_on_both = [&](int architecture) {
    return before.architectures.count(architecture) + after.architectures.count(architecture) == 2;
  };
  const bool any_pairs =
      std::any_of(after.architectures.begin(), after.architectures.end(), is_on_both);
  for (const auto& [side, name] : {std::pair(&before, "old"), std::pair(&after, "new")}) {
    for (const int architecture : side->architectures) {
      if (is_on_both(architecture)) continue;
      report.Add({any_pairs ? Notice::Level::kUnsure : Notice::Level::kError,
                  fmt::format("Only the {} side has {}, so that was not compared. Build both for "
                              "it, or choose others with --arch.",
                              name, ArchitectureName(architecture))});
    }
  }
  const std::vector<CodePair> pairs = PairCode(before.code, after.code);
  // A new kernel may be as bad as the worst old one of its signature, such as a variant in Triton's
  // cache, or else as the worst instance of its template that is gone.
  WorstCode of_signature;
  WorstCode of_template;
  for (const auto& [was, is] : pairs) {
    if (!was) continue;
    const MachineCode& old = before.code[*was];
    of_signature.Add(old.signature, old);
    if (!is) of_template.Add(WithoutArguments(old.signature), old);
  }
  for (const auto& [was, is] : pairs) {
    const MachineCode& code = is ? after.code[*is] : before.code[was.value_or(0)];
    const Row& row = is ? after.rows[*is] : before.rows[was.value_or(0)];
    if (!is_on_both(code.architecture)) continue;
    Change change = ChangeOf(row, Change::Kind::kChanged);
    if (!is) {
      change.name += " (old)";  // A namesake may have taken its label.
      change.findings = {"it is gone"};
    } else if (was) {
      change = CompareKernels(before.code[*was], code, row, policy.TermsFor(row));
    } else {
      const MachineCode* worst = of_signature.Find(code.signature, code.architecture);
      if (worst == nullptr)
        worst = of_template.Find(WithoutArguments(code.signature), code.architecture);
      if (worst != nullptr) change = CompareKernels(*worst, code, row, policy.TermsFor(row));
      change.findings.emplace_back("it is new, and is held to the worst old one of its name");
      if (change.kind != Change::Kind::kRegressed) change = NewKernel(code, row);
    }
    if (change.kind != Change::Kind::kSame && !code.files.empty())
      change.findings.push_back("in " + ListOfFew({code.files.begin(), code.files.end()}));
    const auto accepts = [&](const std::string& glob) { return NamesKernel(glob, row.label); };
    change.accepted = change.kind == Change::Kind::kRegressed &&
                      std::any_of(policy.accept.begin(), policy.accept.end(), accepts);
    report.changes.push_back(std::move(change));
  }
}

// Equal code is listed once for all its files, so it can have several partners. A kernel takes the
// first that differs from it, which is the leanest. Returns the old kernels that have a partner.
std::set<std::size_t> PairByFile(const std::vector<MachineCode>& before,
                                 const std::vector<MachineCode>& after,
                                 std::vector<CodePair>& pairs) {
  std::map<std::tuple<std::string_view, int, std::string_view>, std::size_t> places;
  for (std::size_t i = 0; i < before.size(); ++i) {
    for (const std::string& file : before[i].files)
      places[{before[i].signature, before[i].architecture, file}] = i;
  }
  std::set<std::size_t> paired;
  for (std::size_t i = 0; i < after.size(); ++i) {
    std::set<std::pair<bool, std::size_t>> partners;
    for (const std::string& file : after[i].files) {
      const auto found = places.find({after[i].signature, after[i].architecture, file});
      if (found == places.end()) continue;
      partners.emplace(before[found->second].Identity() == after[i].Identity(), found->second);
      paired.insert(found->second);
    }
    if (!partners.empty()) pairs[i].before = partners.begin()->second;
  }
  return paired;
}

}  // namespace

std::vector<CodePair> PairCode(const std::vector<MachineCode>& before,
                               const std::vector<MachineCode>& after) {
  std::vector<CodePair> pairs(after.size());
  const std::set<std::size_t> in_same_file = PairByFile(before, after, pairs);
  std::set<std::size_t> unpaired;
  for (std::size_t i = 0; i < before.size(); ++i) unpaired.insert(i);
  const auto pair_by = [&](bool must_be_alone, const auto& key_of) {
    std::map<std::pair<int, std::string>, std::array<std::vector<std::size_t>, 2>> groups;
    for (const std::size_t i : unpaired)
      groups[{before[i].architecture, key_of(before[i])}][0].push_back(i);
    for (std::size_t i = 0; i < after.size(); ++i) {
      if (!pairs[i].before) groups[{after[i].architecture, key_of(after[i])}][1].push_back(i);
    }
    for (const auto& [key, group] : groups) {
      if (must_be_alone && group[0].size() + group[1].size() != 2) continue;
      for (std::size_t i = 0; i < std::min(group[0].size(), group[1].size()); ++i) {
        pairs[group[1][i]].before = group[0][i];
        unpaired.erase(group[0][i]);
      }
    }
  };
  pair_by(false, [](const MachineCode& one) { return one.signature + std::to_string(one.hash); });
  for (const std::size_t i : in_same_file) unpaired.erase(i);
  pair_by(false, [](const MachineCode& one) { return one.signature; });
  pair_by(false, [](const MachineCode& one) { return PlainKernelName(one.signature); });
  pair_by(true,
          [](const MachineCode& one) { return std::string(WithoutArguments(one.signature)); });
  for (std::size_t i = 0; i < after.size(); ++i) pairs[i].after = i;
  for (const std::size_t i : unpaired) pairs.push_back({i, std::nullopt});
  return pairs;
}

std::vector<std::string> DescribeCodeChange(const MachineCode& before, const MachineCode& after) {
  if (before.Identity() == after.Identity()) return {};
  const Resources& was = before.resources;
  const Resources& is = after.resources;
  std::vector<std::string> parts;
  const auto add_size = [&](const char* what, std::uint64_t old, std::uint64_t now,
                            const std::string& more = "") {
    if (old != now)
      parts.push_back(fmt::format("{} {}, was {}{}", what, SizeText(now), SizeText(old), more));
  };
  const auto [old_local, local] = LocalBytes(before, after);
  add_size(local == is.local_bytes ? "local memory" : "local memory at one level of recursion",
           old_local, local, local > old_local ? AtLines(after, kLocalAccesses) : "");
  if (was.registers != is.registers) {
    const double old = OccupancyByRegisters(before);
    const double now = OccupancyByRegisters(after);
    parts.push_back(fmt::format(
        "registers {}, was {}{}", is.registers, was.registers,
        old == now
            ? ""
            : fmt::format(", which allow {:.0f}% occupancy, was {:.0f}%", 100 * now, 100 * old)));
  }
  add_size("shared memory", was.shared_bytes, is.shared_bytes);
  AddInstructions(before, after, parts);
  add_size("size", before.bytes, after.bytes);
  if (parts.empty()) parts.emplace_back("other instructions or operands, at the same size");
  if (PlainKernelName(before.signature) != PlainKernelName(after.signature))
    parts.push_back("it was " + OutlineName(before.signature));
  return parts;
}

bool HasCode(const Report& report) {
  return std::any_of(report.judged.begin(), report.judged.end(),
                     [](const Judged& one) { return one->origin() == Origin::kCode; });
}

void CompareCode(const Report& baseline, const Policy& policy, Report& report) {
  const std::map<std::string, CodeRows> before = CodeRowsOf(baseline);
  const std::map<std::string, CodeRows> after = CodeRowsOf(report);
  if (after.empty())
    report.AddError(Invalid("Only the old side has machine code. Check the paths."));
  for (const auto& [file, rows] : after) {
    const auto old = before.size() == 1 && after.size() == 1 ? before.begin() : before.find(file);
    if (old != before.end()) {
      CompareOneFile(old->second, rows, policy, report);
    } else {
      report.AddError(
          Invalid(fmt::format("The baseline has no machine code of {}. Make it with "
                              "kernelgate code --update-baseline.",
                              file)));
    }
  }
  for (const std::string& glob : policy.accept) {
    const auto matches = [&](const Change& change) { return NamesKernel(glob, change.name); };
    if (std::none_of(report.changes.begin(), report.changes.end(), matches))
      report.Warn("--accept '" + glob + "' matches no kernel. A pattern must match a whole name.");
  }
}

}  // namespace kernelgate::internal
