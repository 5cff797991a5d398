#include "session/range_json.hpp"

#include "formats/work_json.hpp"
#include "trace/kernel_names.hpp"

namespace kernelgate::internal {
namespace {

// Thousands of samples repeat a few lines of work, which are written once and without their times.
class LineTable {
 public:
  Json Refer(const Work& work) {
    const Json line = WorkToJson(work, false);
    const auto [place, is_new] = places_.try_emplace(Dump(line), places_.size());
    if (is_new) lines_.push_back(line);
    return Json::array(
        {place->second, work.time.count(), work.shortest.count(), work.longest.count()});
  }

  const Json& lines() const { return lines_; }

 private:
  std::map<std::string, std::size_t> places_;
  Json lines_ = Json::array();
};

Work WorkAt(const Parsed& reference, const std::vector<Work>& lines) {
  Work work = lines.at(reference.at(0));
  work.time = Seconds(reference.at(1).get<double>());
  work.shortest = Seconds(reference.at(2).get<double>());
  work.longest = Seconds(reference.at(3).get<double>());
  return work;
}

Json SampleToJson(const Sample& sample, LineTable& table) {
  Json work = Json::array();
  for (const Work& line : sample.work) work.push_back(table.Refer(line));
  Json inner = Json::array();
  for (const auto& [name, range] : sample.ranges)
    inner.push_back(Json::array({name, range.busy.count()}));
  return Json::array({sample.gpu_time.count(), sample.span_time.count(), sample.host_time.count(),
                      sample.waits, sample.allocations, sample.allocated_bytes, sample.traits,
                      sample.launcher, work, inner});
}

Sample SampleFromJson(const Parsed& parts, const std::vector<Work>& lines) {
  Sample sample;
  sample.gpu_time = Seconds(parts.at(0).get<double>());
  sample.span_time = Seconds(parts.at(1).get<double>());
  sample.host_time = Seconds(parts.at(2).get<double>());
  sample.waits = parts.at(3);
  sample.allocations = parts.at(4);
  sample.allocated_bytes = parts.at(5);
  parts.at(6).get_to(sample.traits);
  sample.launcher = InternKernelName(parts.at(7).get<std::string>());
  for (const Parsed& line : parts.at(8)) sample.work.push_back(WorkAt(line, lines));
  for (const Parsed& range : parts.at(9))
    sample.ranges[range.at(0)].busy = Seconds(range.at(1).get<double>());
  return sample;
}

Json OriginToJson(const Origin& origin) {
  return Json::array({origin.function, origin.ranges ? *origin.ranges : std::vector<std::string>(),
                      origin.caller ? *origin.caller : ""});
}

Origin OriginFromJson(const Parsed& parts) {
  Origin origin = {InternKernelName(parts.at(0).get<std::string>()), nullptr, nullptr};
  if (!parts.at(1).empty())
    origin.ranges =
        std::make_shared<std::vector<std::string>>(parts[1].get<std::vector<std::string>>());
  if (const std::string caller = parts.at(2); !caller.empty())
    origin.caller = std::make_shared<std::string>(caller);
  return origin;
}

Json StepToJson(const Step& step, LineTable& table) {
  const DeviceRecord& record = step.record;
  return Json::array({table.Refer(WorkOf(record)), record.start.count(), record.end.count(),
                      record.stream, record.source, record.destination, OriginToJson(step.origin)});
}

Step StepFromJson(const Parsed& parts, const std::vector<Work>& lines) {
  const Work work = WorkAt(parts.at(0), lines);
  DeviceRecord record;
  record.kind = work.key.kind;
  record.direction = work.key.direction;
  record.name = work.key.name;
  record.count = static_cast<std::uint32_t>(work.count);
  record.bytes = work.bytes;
  record.on_default_stream = work.on_default_stream > 0;
  record.grid = work.grid;
  record.block = work.block;
  record.resources = work.resources;
  record.start = Nanoseconds(parts.at(1).get<std::int64_t>());
  record.end = Nanoseconds(parts.at(2).get<std::int64_t>());
  record.stream = parts.at(3);
  record.source = parts.at(4);
  record.destination = parts.at(5);
  return {record, OriginFromJson(parts.at(6))};
}

Json CallsToJson(const std::vector<HostCall>& calls) {
  Json list = Json::array();
  for (const HostCall& call : calls)
    list.push_back(Json::array({call.kind, call.bytes, OriginToJson(call.origin)}));
  return list;
}

std::vector<HostCall> CallsFromJson(const Parsed& list) {
  std::vector<HostCall> calls;
  for (const Parsed& call : list)
    calls.push_back({call.at(0), 0, call.at(1), OriginFromJson(call.at(2))});
  return calls;
}

}  // namespace

Json RangesToJson(const SamplesByRange& ranges) {
  Json list = Json::array();
  for (const auto& [name, range] : ranges) {
    LineTable table;
    Json samples = Json::array();
    for (const Sample& sample : range.samples) samples.push_back(SampleToJson(sample, table));
    Json steps = Json::array();
    for (const Step& step : range.log.steps) steps.push_back(StepToJson(step, table));
    list.push_back({{"name", name},
                    {"lines", table.lines()},
                    {"samples", std::move(samples)},
                    {"fullest", range.fullest},
                    {"left_open", range.was_left_open},
                    {"steps", std::move(steps)},
                    {"waits", CallsToJson(range.log.waits)},
                    {"allocations", CallsToJson(range.log.allocations)},
                    {"items", range.log.items}});
  }
  return list;
}

SamplesByRange RangesFromJson(const Parsed& ranges) {
  SamplesByRange by_name;
  for (const Parsed& entry : ranges) {
    std::vector<Work> lines;
    for (const Parsed& line : entry.at("lines")) lines.push_back(WorkFromJson(line));
    RangeSamples& range = by_name[entry.at("name")];
    for (const Parsed& sample : entry.at("samples"))
      range.samples.push_back(SampleFromJson(sample, lines));
    range.fullest = entry.at("fullest");
    range.was_left_open = entry.at("left_open");
    range.log = {{},
                 CallsFromJson(entry.at("waits")),
                 CallsFromJson(entry.at("allocations")),
                 entry.at("items")};
    for (const Parsed& step : entry.at("steps"))
      range.log.steps.push_back(StepFromJson(step, lines));
  }
  return by_name;
}

}  // namespace kernelgate::internal
