#include "bench/recording/recording.hpp"

#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "measure/conclusion.hpp"
#include "trace/kernel_names.hpp"

namespace nlohmann {

template <typename Rep, typename Period>
struct adl_serializer<std::chrono::duration<Rep, Period>> {
  using Duration = std::chrono::duration<Rep, Period>;
  static void to_json(json& out, Duration time) { out = time.count(); }
  static void from_json(const json& in, Duration& time) { time = Duration(in.get<Rep>()); }
};

template <typename Value>
struct adl_serializer<std::optional<Value>> {
  static void to_json(json& out, const std::optional<Value>& value) {
    out = value ? json(*value) : json();
  }
  static void from_json(const json& in, std::optional<Value>& value) {
    value = in.is_null() ? std::nullopt : std::optional(in.get<Value>());
  }
};

template <>
struct adl_serializer<kernelgate::internal::TimedKernels> {
  using Timed = kernelgate::internal::TimedKernels;
  static void to_json(json& out, const Timed& kernels) {
    out = json::object();
    for (const auto& [name, kernel] : kernels)
      out[std::string(name)] = std::tie(kernel.launches, kernel.blocks, kernel.time);
  }
  static void from_json(const json& in, Timed& kernels) {
    for (const auto& [name, read] : in.items())
      kernels[kernelgate::internal::InternKernelName(name)] = {
          read.at(0), read.at(1), kernelgate::Seconds(read.at(2).get<double>())};
  }
};

}  // namespace nlohmann

namespace kernelgate::internal {

// Records and windows are many, so they are stored as arrays.
template <typename Record>
auto FieldsOf(Record& r) {
  if constexpr (std::is_same_v<const Record, const DeviceRecord>) {
    return std::tie(r.start, r.end, r.bytes, r.count, r.correlation, r.context, r.stream, r.kind,
                    r.direction, r.source, r.destination, r.in_graph, r.on_default_stream,
                    r.resources.registers, r.resources.local_bytes, r.resources.shared_bytes,
                    r.grid.x, r.grid.y, r.grid.z);
  } else if constexpr (std::is_same_v<const Record, const HostCall>) {
    return std::tie(r.kind, r.correlation, r.bytes);
  } else {
    return std::tie(r.purpose, r.begin.correlation, r.begin.time, r.begin.steady, r.end.correlation,
                    r.end.time, r.end.steady, r.begin.blur, r.end.blur, r.returned);
  }
}

template <typename... Fields>
void ReadFields(const nlohmann::json& in, std::tuple<Fields&...> fields) {
  fields = in.get<std::tuple<Fields...>>();
}

void to_json(nlohmann::json& out, const Window& window) { out = FieldsOf(window); }
void from_json(const nlohmann::json& in, Window& window) { ReadFields(in, FieldsOf(window)); }

void to_json(nlohmann::json& out, const HostCall& call) { out = FieldsOf(call); }
void from_json(const nlohmann::json& in, HostCall& call) { ReadFields(in, FieldsOf(call)); }

void to_json(nlohmann::json& out, const DeviceRecord& activity) {
  out = FieldsOf(activity);
  out.push_back(std::string(activity.name));
}

void from_json(const nlohmann::json& in, DeviceRecord& activity) {
  ReadFields(in, FieldsOf(activity));
  activity.name = InternKernelName(in.back().get<std::string>());
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Untraced, host_times, launches, whole_calls, held_calls)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Records, activities, calls, dropped, unreadable_buffers)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Batch, windows, records)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GpuInfo, name, compute_capability, peak_bytes_per_second,
                                   multiprocessors, peak_hertz)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Calibration, launch_timer_overhead, whole_call_overhead)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Conditions, other_processes, throttling, unknown_because)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Evidence, gpu, cache, calibration, untraced, sm_clocks,
                                   conditions)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Recorded, name, limits, batches, evidence, amounts)

void SaveRecording(const std::filesystem::path& path, const std::vector<Recorded>& benchmarks) {
  std::string text;
  for (const Recorded& recorded : benchmarks) {
    text += (text.empty() ? "[\n" : ",\n") + nlohmann::json(recorded).dump();
  }
  WriteAtomically(path, text + "\n]\n");
}

std::vector<Recorded> LoadRecording(const std::filesystem::path& path) {
  try {
    return nlohmann::json::parse(ReadFile(path));
  } catch (const nlohmann::json::exception& error) {
    throw Error("'" + path.string() + "' is not a recording (" + error.what() +
                "). Make one with the program 'record'.");
  }
}

Measurement Replay(const Recorded& recorded) {
  try {
    Evidence evidence = recorded.evidence;
    for (const Batch& batch : recorded.batches)
      evidence.Add(Attribute(batch), evidence.sm_clocks.back());
    Measurement measurement = Conclude(evidence);
    Options::Values options;
    options.limits = recorded.limits;
    measurement.Apply(options);
    return measurement;
  } catch (const Error&) {
    return NotMeasured(CaughtFailure());
  }
}

}  // namespace kernelgate::internal
