#include "session/mailbox.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "base/files.hpp"
#include "formats/observation_json.hpp"
#include "formats/work_json.hpp"
#include "kernelgate/detail/failure.hpp"
#include "session/range_json.hpp"
#include "trace/kernel_names.hpp"

namespace kernelgate::internal {
namespace {

namespace fs = std::filesystem;

template <typename Parse>
auto ParseFile(const fs::path& path, Parse parse) {
  try {
    return parse(ReadFile(path));
  } catch (const Parsed::exception& error) {
    throw Error(fmt::format(
        "A message between kernelgate and the program is unreadable ({}). Use the command of the "
        "same version as the library that the program is linked to.",
        error.what()));
  }
}

Journal ParseJournal(const std::string& text) {
  Journal journal;
  std::istringstream lines(text.substr(0, text.rfind('\n') + 1));  // A crash may cut the last.
  for (std::string line; std::getline(lines, line);) {
    const Parsed entry = Parsed::parse(line);
    if (entry.contains("row")) journal.report.judged.push_back(JudgedFromJson(entry["row"]));
    if (entry.contains("restart")) journal.wants_restart = true;
    if (entry.contains("planned")) {
      journal.executable = entry["executable"];
      journal.planned = entry["planned"];
      for (const Parsed& name : entry["left_out"])
        journal.report.left_out.emplace(journal.executable, name);
    }
    if (entry.contains("errors")) {
      journal.ended = true;
      ReadHead(entry, journal.report);
    }
  }
  return journal;
}

Profile ParseProfile(const std::string& text) {
  const Parsed file = Parsed::parse(text);
  Profile profile;
  profile.pid = file.at("pid");
  profile.complete = file.at("complete");
  profile.first_start = Nanoseconds(file.at("first_start").get<std::int64_t>());
  profile.last_end = Nanoseconds(file.at("last_end").get<std::int64_t>());
  profile.problem = file.at("problem");
  profile.versions = {file.at("driver"), file.at("cupti")};
  for (const Parsed& gpu : file.at("gpus")) {
    GpuInfo& info = profile.gpus.emplace_back(GpuFromJson(gpu));
    info.uuid = gpu.at("uuid");
    info.under_mps = gpu.at("under_mps");
  }
  for (const auto& [uuid, seen] : file.at("tenants").items())
    profile.tenants[uuid] = {seen.at(0), seen.at(1), seen.at(2)};
  profile.born = Nanoseconds(file.at("born").get<std::int64_t>());
  profile.posted = Nanoseconds(file.at("posted").get<std::int64_t>());
  Sample& total = profile.total;
  total.gpu_time = Seconds(file.at("gpu_time").get<double>());
  total.waits = file.at("waits");
  total.allocations = file.at("allocations");
  total.allocated_bytes = file.at("allocated_bytes");
  total.ranges_known = file.at("ranges_known");
  total.traits = file.at("traits").get<std::set<Trait>>();
  total.launcher = InternKernelName(file.at("launcher").get<std::string>());
  for (const Parsed& period : file.at("busy")) {
    profile.busy.push_back({Nanoseconds(period.at(0).get<std::int64_t>()),
                            Nanoseconds(period.at(1).get<std::int64_t>())});
  }
  for (const Parsed& line : file.at("work")) total.work.push_back(WorkFromJson(line));
  profile.timeline = TimelineFromJson(file.at("timeline"), total.work);
  for (const Parsed& range : file.at("ranges")) {
    total.ranges[range.at(0)].busy = Seconds(range.at(1).get<double>());
  }
  if (file.contains("entries")) profile.ranges = RangesFromJson(file["entries"]);
  return profile;
}

}  // namespace

// Ids are used again in a long run, and a process keeps its id when it executes another program.
Mailbox::Mailbox(fs::path folder)
    : folder_(std::move(folder)),
      own_name_(fmt::format(
          "{:020}-{}", std::chrono::steady_clock::now().time_since_epoch().count(), getpid())) {}

std::optional<Mailbox> Mailbox::FromEnvironment() {
  const char* const folder = std::getenv(kVariable);
  std::error_code ignored;
  if (folder == nullptr || !fs::is_directory(folder, ignored)) return std::nullopt;
  return Mailbox(folder);
}

std::vector<fs::path> Mailbox::Files(const char* extension) const {
  std::vector<fs::path> files;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_, ignored)) {
    if (entry.path().extension() == extension) files.push_back(entry.path());
  }
  std::sort(files.begin(), files.end());
  return files;
}

void Mailbox::Send(const Orders& orders) const {
  // As bytes, since a path need not be UTF-8.
  const std::vector<std::uint8_t> bytes =
      Parsed::to_cbor({{"flags", orders.flags},
                       {"leave_out", orders.leave_out},
                       {"whole_timeline", orders.whole_timeline},
                       {"quiet", orders.quiet},
                       {"unjudged", orders.unjudged},
                       {"explain", orders.explain ? Parsed(*orders.explain) : Parsed()}});
  WriteAtomically(folder_ / "orders", std::string(bytes.begin(), bytes.end()));
}

Orders Mailbox::ReadOrders() const {
  return ParseFile(folder_ / "orders", [](const std::string& bytes) {
    const Parsed file = Parsed::from_cbor(bytes);
    const Parsed explain = file.value("explain", Parsed());
    return Orders{file.at("flags"),
                  file.at("leave_out"),
                  file.at("whole_timeline"),
                  file.at("quiet"),
                  file.value("unjudged", std::vector<std::string>()),
                  explain.is_null() ? std::nullopt : std::optional(explain.get<bool>())};
  });
}

std::vector<Journal> Mailbox::ReadJournals() const {
  std::vector<Journal> journals;
  for (const fs::path& file : Files(".journal")) journals.push_back(ParseFile(file, ParseJournal));
  return journals;
}

std::vector<Profile> Mailbox::ReadProfiles() const {
  std::vector<Profile> profiles;
  for (const fs::path& file : Files(".profile")) profiles.push_back(ParseFile(file, ParseProfile));
  return profiles;
}

std::uintmax_t Mailbox::JournalBytes() const {
  std::uintmax_t bytes = 0;
  std::error_code ignored;
  for (const fs::path& file : Files(".journal")) bytes += fs::file_size(file, ignored);
  return bytes;
}

void Mailbox::Append(const std::string& line) const {
  std::ofstream file(folder_ / (own_name_ + ".journal"), std::ios::app);
  if (!(file << line + '\n' << std::flush)) GiveUp();
}

// On a full disk, removing a file is the one way left to tell the command.
void Mailbox::GiveUp() const {
  std::error_code ignored;
  fs::remove(folder_ / "orders", ignored);
  throw TypedError({Failure::Kind::kExhausted,
                    fmt::format("Cannot write to '{}'. Set TMPDIR to a folder with room.",
                                folder_.parent_path().string())});
}

void Mailbox::RequireComplete() const {
  if (!fs::exists(folder_ / "orders")) GiveUp();
}

void Mailbox::Plan(const std::string& executable, const std::vector<std::string>& names,
                   const std::vector<std::string>& left_out) const {
  Append(Dump({{"executable", executable}, {"planned", names}, {"left_out", left_out}}));
}

void Mailbox::Post(const Judged& judged) const { Append(Dump({{"row", JudgedToJson(judged)}})); }

void Mailbox::AskForRestart() const { Append(Dump({{"restart", true}})); }

void Mailbox::End(const Report& report) const { Append(Dump(HeadToJson(report))); }

void Mailbox::Post(const Profile& profile) const {
  const Sample& total = profile.total;
  Json file = {{"pid", profile.pid},
               {"complete", profile.complete},
               {"first_start", profile.first_start.count()},
               {"last_end", profile.last_end.count()},
               {"problem", profile.problem},
               {"born", profile.born.count()},
               {"posted", profile.posted.count()},
               {"tenants", Json::object()},
               {"driver", profile.versions.driver},
               {"cupti", profile.versions.cupti},
               {"gpu_time", total.gpu_time.count()},
               {"waits", total.waits},
               {"allocations", total.allocations},
               {"allocated_bytes", total.allocated_bytes},
               {"ranges_known", total.ranges_known},
               {"timeline", TimelineToJson(profile.timeline, total.work, SIZE_MAX)},
               {"traits", total.traits},
               {"launcher", total.launcher},
               {"entries", RangesToJson(profile.ranges)},
               {"busy", Json::array()},
               {"gpus", Json::array()},
               {"work", Json::array()},
               {"ranges", Json::array()}};
  for (const GpuInfo& gpu : profile.gpus)
    file["gpus"]
        .emplace_back(GpuToJson(gpu))
        .update(Json{{"uuid", gpu.uuid}, {"under_mps", gpu.under_mps}});
  for (const auto& [uuid, seen] : profile.tenants)
    file["tenants"][uuid] = Json::array({seen.processes, seen.mps_clients, seen.unknown_because});
  for (const Period period : profile.busy)
    file["busy"].push_back(Json::array({period.start.count(), period.end.count()}));
  for (const Work& work : total.work) file["work"].push_back(WorkToJson(work, true));
  for (const auto& [name, range] : total.ranges) {
    file["ranges"].push_back(Json::array({name, range.busy.count()}));
  }
  try {
    WriteAtomically(folder_ / (own_name_ + ".profile"), Dump(file));
  } catch (const Error&) {
    GiveUp();
  }
}

void Mailbox::WithdrawProfile() const {
  std::error_code ignored;
  fs::remove(folder_ / (own_name_ + ".profile"), ignored);
}

}  // namespace kernelgate::internal
