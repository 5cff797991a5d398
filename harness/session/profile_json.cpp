#include "session/profile_json.hpp"

#include <tuple>
#include <utility>

#include "formats/json_text.hpp"

// NOLINTBEGIN(readability-identifier-naming)
template <typename Count, typename Tick>
struct nlohmann::adl_serializer<std::chrono::duration<Count, Tick>> {
  using Duration = std::chrono::duration<Count, Tick>;
  static void to_json(json& to, Duration time) { to = time.count(); }
  static void from_json(const json& from, Duration& time) { time = Duration(from.get<Count>()); }
};

template <typename Value>
struct nlohmann::adl_serializer<std::shared_ptr<const Value>> {
  using Shared = std::shared_ptr<const Value>;
  static void to_json(json& to, const Shared& value) { to = value ? json(*value) : json(); }
  static void from_json(const json& from, Shared& value) {
    value = from.is_null() ? nullptr : std::make_shared<Value>(from.get<Value>());
  }
};

// NOLINTEND(readability-identifier-naming)

namespace kernelgate {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Dim3, x, y, z)

namespace internal {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Resources, registers, local_bytes, shared_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WorkKey, kind, direction, pageable, name)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Work, key, count, bytes, on_default_stream, in_graph, blocks,
                                   time, shortest, longest, resources, grid, block)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RangeWork, busy)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Sample, gpu_time, span_time, host_time, overlappable,
                                   is_concurrent, traits, launcher, work, waits, module_loads,
                                   allocations, allocated_bytes, ranges, ranges_known)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceRecord, start, end, name, bytes, count, stream, grid,
                                   block, resources, kind, direction, source, destination,
                                   on_default_stream)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CallSite, function, ranges, caller)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Step, record, site)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(HostCall, kind, bytes, site)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CallLog, steps, waits, allocations, items)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MemoryUse, peak, leaked, set_up, at_peak, never_freed,
                                   unknown_because)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RangeSamples, samples, fullest, log, was_left_open, entries,
                                   first_gpu_time, memory)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Span, key, stream, start, length, bytes, ranges)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Period, start, end)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SmLimits, threads, blocks, registers, shared_bytes,
                                   reserved_shared_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GpuInfo, name, compute_capability, peak_bytes_per_second, uuid,
                                   under_mps, multiprocessors, peak_hertz, l2_bytes, sm)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GpuProcesses, processes, mps_clients, unknown_because)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Versions, driver, cupti)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Profile, pid, complete, total, first_start, last_end, busy,
                                   timeline, gpus, holders, born, posted, problem, versions, ranges,
                                   memory)

namespace {

// A million samples may repeat a few lines of work. So each line is sent once, without its times,
// and the samples of all ranges follow with their uses of those lines.
using LineUse = std::tuple<std::size_t, Seconds, Seconds, Seconds>;

struct ProfileMessage {
  Profile profile;
  std::vector<Work> lines;
  std::vector<std::vector<LineUse>> uses;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProfileMessage, profile, lines, uses)

}  // namespace

std::string ProfileToText(const Profile& profile) {
  ProfileMessage message{profile, {}, {}};
  std::map<Parsed, std::size_t> places;
  for (auto& [name, range] : message.profile.ranges) {
    for (Sample& sample : range.samples) {
      std::vector<LineUse>& uses = message.uses.emplace_back();
      for (const Work& work : std::exchange(sample.work, {})) {
        Work line = work;
        line.time = line.shortest = line.longest = {};
        const auto [place, is_new] = places.try_emplace(Parsed(line), places.size());
        if (is_new) message.lines.push_back(line);
        uses.emplace_back(place->second, work.time, work.shortest, work.longest);
      }
    }
  }
  return Parsed(message).dump(-1, ' ', false, Parsed::error_handler_t::replace);
}

Profile ProfileFromText(const std::string& text) {
  auto message = Parsed::parse(text).get<ProfileMessage>();
  std::size_t next = 0;
  for (auto& [name, range] : message.profile.ranges) {
    for (Sample& sample : range.samples) {
      for (const auto& [place, time, shortest, longest] : message.uses.at(next++)) {
        Work& work = sample.work.emplace_back(message.lines.at(place));
        std::tie(work.time, work.shortest, work.longest) = std::tie(time, shortest, longest);
      }
    }
  }
  return std::move(message.profile);
}

}  // namespace internal
}  // namespace kernelgate
