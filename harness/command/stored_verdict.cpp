#include "command/stored_verdict.hpp"

#include <fmt/format.h>

#include <ostream>

#include "base/files.hpp"
#include "base/text.hpp"
#include "formats/console.hpp"
#include "formats/json_text.hpp"
#include "formats/result_file.hpp"
#include "session/settings.hpp"

namespace kernelgate::internal {
namespace {

StoredVerdict ReadCurrentVerdict(const std::filesystem::path& file, const std::string& target) {
  const std::optional<StoredVerdict> stored = ReadVerdict(file);
  if (!stored) {
    throw Error(fmt::format(
        "{}_BATCH did not measure this benchmark in this run of ctest. Let that fixture run to its "
        "end, and leave out -FS and -FA.",
        target));
  }
  if (stored->build != BuildOf(stored->program)) {
    throw Error(fmt::format(
        "'{}' has changed since {}_BATCH started. Let the build finish, and run ctest again.",
        stored->program, target));
  }
  return *stored;
}

}  // namespace

std::string BuildOf(const std::filesystem::path& program) {
  std::error_code ignored;
  return fmt::format("{} {}", std::filesystem::file_size(program, ignored),
                     std::filesystem::last_write_time(program, ignored).time_since_epoch().count());
}

// As bytes, since a path need not be UTF-8.
void WriteVerdict(const std::filesystem::path& file, const StoredVerdict& stored) {
  std::string bytes;
  Parsed::to_cbor({{"verdict", Name(stored.verdict)},
                   {"output", stored.output},
                   {"program", stored.program},
                   {"build", stored.build},
                   {"result_path", stored.result_path},
                   {"result", stored.result}},
                  bytes);
  WriteAtomically(file, bytes);
}

std::optional<StoredVerdict> ReadVerdict(const std::filesystem::path& file) {
  std::error_code ignored;
  if (!std::filesystem::exists(file, ignored)) return std::nullopt;
  try {
    const Parsed stored = Parsed::from_cbor(ReadFile(file));
    return StoredVerdict{ValueIn<Verdict>(kVerdictNames, stored.at("verdict")),
                         stored.at("output"),
                         stored.at("program"),
                         stored.at("build"),
                         stored.at("result_path"),
                         stored.at("result")};
  } catch (const Parsed::exception&) {
    throw Error(fmt::format("The verdict in '{}' is damaged. Run ctest again.", file.string()));
  }
}

Verdict ShowVerdict(const std::filesystem::path& file, const std::string& target,
                    std::ostream& out) {
  Report refusal;
  try {
    const StoredVerdict stored = ReadCurrentVerdict(file, target);
    if (!stored.result_path.empty()) WriteAtomically(stored.result_path, stored.result);
    out << stored.output;
    if (stored.verdict >= Verdict::kFail) {
      out << fmt::format(
          "What the program itself printed is the output of {}_BATCH. ctest --rerun-failed runs "
          "this benchmark alone.\n",
          target);
    }
    return stored.verdict;
  } catch (const Error&) {
    refusal.AddError(CaughtFailure());
  }
  PrintSummary(refusal, out);
  // Or else `kernelgate check` would pass the folder on the results of other tests.
  refusal.executable = target;
  if (const auto path = ParseSettings({}).out) WriteResultFile(*path, refusal);
  return refusal.Overall();
}

}  // namespace kernelgate::internal
