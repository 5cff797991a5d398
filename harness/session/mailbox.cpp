#include "session/mailbox.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "base/files.hpp"
#include "formats/row_json.hpp"
#include "kernelgate/error.hpp"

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
    if (entry.contains("row")) journal.report.rows.push_back(RowFromJson(entry["row"]));
    if (entry.contains("restart")) journal.wants_restart = true;
    if (entry.contains("planned")) {
      journal.executable = entry["executable"];
      journal.planned = entry["planned"];
      for (const Parsed& name : entry["left_out"])
        journal.report.left_out.emplace(journal.executable, name);
    }
    if (entry.contains("errors")) {
      journal.ended = true;
      journal.report.errors = entry["errors"];
      journal.report.warnings = entry["warnings"];
      journal.report.gpu_skipped = entry["gpu_skipped"];
      journal.report.versions = {entry["driver"], entry["cupti"]};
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
    profile.gpus.emplace_back(GpuFromJson(gpu)).uuid = gpu.at("uuid");
  }
  Sample& total = profile.total;
  total.gpu_time = Seconds(file.at("gpu_time").get<double>());
  total.waits = file.at("waits");
  total.allocations = file.at("allocations");
  total.allocated_bytes = file.at("allocated_bytes");
  total.ranges_known = file.at("ranges_known");
  for (const Parsed& line : file.at("work")) total.work.push_back(WorkFromJson(line));
  profile.timeline = TimelineFromJson(file.at("timeline"), total.work);
  for (const Parsed& range : file.at("ranges")) {
    total.ranges[range.at(0)].busy = Seconds(range.at(1).get<double>());
  }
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
                       {"unjudged", orders.unjudged}});
  WriteAtomically(folder_ / "orders", std::string(bytes.begin(), bytes.end()));
}

Orders Mailbox::ReadOrders() const {
  return ParseFile(folder_ / "orders", [](const std::string& bytes) {
    const Parsed file = Parsed::from_cbor(bytes);
    return Orders{file.at("flags"), file.at("leave_out"), file.at("whole_timeline"),
                  file.at("quiet"), file.value("unjudged", std::vector<std::string>())};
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
  if (!(file << line + '\n' << std::flush)) {
    throw Error(
        fmt::format("Cannot write to '{}'. Set TMPDIR to a folder with room.", folder_.string()));
  }
}

void Mailbox::Plan(const std::string& executable, const std::vector<std::string>& names,
                   const std::vector<std::string>& left_out) const {
  Append(Dump({{"executable", executable}, {"planned", names}, {"left_out", left_out}}));
}

void Mailbox::Post(const Row& row) const { Append(Dump({{"row", RowToJson(row)}})); }

void Mailbox::AskForRestart() const { Append(Dump({{"restart", true}})); }

void Mailbox::End(const Report& report) const {
  Append(Dump({{"errors", report.errors},
               {"warnings", report.warnings},
               {"gpu_skipped", report.gpu_skipped},
               {"driver", report.versions.driver},
               {"cupti", report.versions.cupti}}));
}

void Mailbox::Post(const Profile& profile) const {
  const Sample& total = profile.total;
  Json file = {{"pid", profile.pid},
               {"complete", profile.complete},
               {"first_start", profile.first_start.count()},
               {"last_end", profile.last_end.count()},
               {"problem", profile.problem},

               {"driver", profile.versions.driver},
               {"cupti", profile.versions.cupti},
               {"gpu_time", total.gpu_time.count()},
               {"waits", total.waits},
               {"allocations", total.allocations},
               {"allocated_bytes", total.allocated_bytes},
               {"ranges_known", total.ranges_known},
               {"timeline", TimelineToJson(profile.timeline, total.work, SIZE_MAX)},
               {"gpus", Json::array()},
               {"work", Json::array()},
               {"ranges", Json::array()}};
  for (const GpuInfo& gpu : profile.gpus)
    file["gpus"].emplace_back(GpuToJson(gpu))["uuid"] = gpu.uuid;
  for (const Work& work : total.work) file["work"].push_back(WorkToJson(work, true));
  for (const auto& [name, range] : total.ranges) {
    file["ranges"].push_back(Json::array({name, range.busy.count()}));
  }
  WriteAtomically(folder_ / (own_name_ + ".profile"), Dump(file));
}

void Mailbox::WithdrawProfile() const {
  std::error_code ignored;
  fs::remove(folder_ / (own_name_ + ".profile"), ignored);
}

}  // namespace kernelgate::internal
