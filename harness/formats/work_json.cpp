#include "formats/work_json.hpp"

#include <array>
#include <map>

#include "base/text.hpp"
#include "trace/kernel_names.hpp"

namespace kernelgate::internal {
namespace {

constexpr std::array kKinds = {"kernel", "memcpy", "memset"};
constexpr std::array kDirections = {"none", "h2d", "d2h", "d2d", "p2p", "h2h"};

}  // namespace

Seconds SecondsAt(const Parsed& object, const char* key) {
  const double seconds = object.value(key, 0.0);
  if (!IsATime(seconds))
    throw Error("It has " + object[key].dump() + " where a time belongs. Write the file again.");
  return Seconds(seconds);
}

Json WorkToJson(const Work& work, bool timed) {
  Json line = {{"kind", NameIn(kKinds, work.key.kind)},
               {"name", Label(work.key)},
               {"count", work.count},
               {"on_default_stream", work.on_default_stream}};
  if (work.key.kind == ActivityKind::kKernel) {
    const Resources& needs = work.resources;
    line["grid"] = {work.grid.x, work.grid.y, work.grid.z};
    line["block"] = {work.block.x, work.block.y, work.block.z};
    line["registers"] = needs.registers;
    if (needs.local_bytes != Resources::kUnknown) line["local_bytes"] = needs.local_bytes;
    line["shared_bytes"] = needs.shared_bytes;
  } else {
    line["bytes"] = work.bytes;
  }
  if (work.key.kind == ActivityKind::kCopy) {
    line["direction"] = NameIn(kDirections, work.key.direction);
    line["pageable"] = work.key.pageable;
  }
  if (timed) {
    line["time"] = work.time.count();
    SetUnlessEmpty(line, "min", work.shortest.count());
    SetUnlessEmpty(line, "max", work.longest.count());
  }
  return line;
}

Work WorkFromJson(const Parsed& line) {
  const auto size = [&](const char* key) {
    const auto along = [&](std::size_t axis) {
      return Whole<std::uint32_t>(line.at(key).at(axis));
    };
    return Dim3{along(0), along(1), along(2)};
  };
  Work work;
  work.key.kind = ValueIn<ActivityKind>(kKinds, line.at("kind"));
  work.key.direction = ValueIn<Direction>(kDirections, line.value("direction", "none"));
  work.key.pageable = line.value("pageable", false);
  if (work.key.kind == ActivityKind::kKernel) {
    work.key.name = InternKernelName(line.at("name").get<std::string>());
    work.grid = size("grid");
    work.block = size("block");
    work.resources = {Whole<std::uint32_t>(line.at("registers")),
                      WholeAt(line, "local_bytes", Resources::kUnknown),
                      Whole<std::uint32_t>(line.at("shared_bytes"))};
  }
  work.count = Whole<std::uint64_t>(line.at("count"));
  work.bytes = WholeAt(line, "bytes", work.bytes);
  work.on_default_stream = WholeAt(line, "on_default_stream", work.on_default_stream);
  work.time = SecondsAt(line, "time");
  work.shortest = SecondsAt(line, "min");
  work.longest = SecondsAt(line, "max");
  return work;
}

Json TimelineToJson(const Timeline& timeline, const std::vector<Work>& lines,
                    std::size_t most_spans) {
  std::map<WorkKey, std::size_t> places;
  for (std::size_t i = 0; i < lines.size(); ++i) places[lines[i].key] = i;
  Json spans = Json::array();
  for (const Span& span : timeline) {
    const auto place = places.find(span.key);
    if (place == places.end() || spans.size() == most_spans) continue;
    spans.push_back(
        {place->second, span.stream, span.start.count(), span.length.count(), span.bytes});
    if (span.ranges) spans.back().push_back(*span.ranges);
  }
  return spans;
}

Timeline TimelineFromJson(const Parsed& spans, const std::vector<Work>& lines) {
  Timeline timeline;
  timeline.reserve(spans.size());
  for (const Parsed& span : spans) {
    const auto place = Whole<std::size_t>(span.at(0));
    if (place >= lines.size()) throw Error("A timeline names work that is not in its breakdown.");
    timeline.push_back({lines[place].key, Whole<std::uint32_t>(span.at(1)),
                        Nanoseconds(Whole<std::int64_t>(span.at(2))),
                        Nanoseconds(Whole<std::int64_t>(span.at(3))),
                        Whole<std::uint64_t>(span.at(4)), nullptr});
    if (span.size() > 5)
      timeline.back().ranges =
          std::make_shared<std::vector<std::string>>(span[5].get<std::vector<std::string>>());
  }
  return timeline;
}

Json GapToJson(const Gap& gap) {
  Json entry = {{"from", gap.from}, {"to", gap.to}, {"time", gap.time.count()}};
  SetUnlessEmpty(entry, "calls", gap.calls);
  return entry;
}

Gap GapFromJson(const Parsed& gap) {
  return {gap.at("from"), gap.at("to"), SecondsAt(gap, "time"),
          gap.value("calls", std::vector<std::string>())};
}

Json GpuToJson(const GpuInfo& gpu) {
  Json entry = {{"name", gpu.name},
                {"compute_capability", gpu.compute_capability},
                {"peak_bytes_per_second", gpu.peak_bytes_per_second}};
  const SmLimits& sm = gpu.sm;
  if (sm.threads == 0) return entry;
  entry["multiprocessors"] = gpu.multiprocessors;
  entry["peak_hertz"] = gpu.peak_hertz;
  entry["l2_bytes"] = gpu.l2_bytes;
  entry["sm"] = {sm.threads, sm.blocks, sm.registers, sm.shared_bytes, sm.reserved_shared_bytes};
  return entry;
}

GpuInfo GpuFromJson(const Parsed& entry) {
  GpuInfo gpu{entry.at("name"), entry.value("compute_capability", ""),
              entry.value("peak_bytes_per_second", 0.0), ""};
  if (!entry.contains("sm")) return gpu;
  const auto limit = [&](std::size_t place) { return Whole<int>(entry["sm"].at(place)); };
  gpu.multiprocessors = Whole<int>(entry.at("multiprocessors"));
  gpu.peak_hertz = entry.at("peak_hertz");
  gpu.l2_bytes = Whole<int>(entry.at("l2_bytes"));
  gpu.sm = {limit(0), limit(1), limit(2), limit(3), limit(4)};
  return gpu;
}

namespace {

Json CostToJson(const CodeCost& cost) {
  Json json = Json::object();
  for (const auto& [name, part] : kCodeCosts) SetUnlessEmpty(json, name, std::llround(cost.*part));
  return json;
}

CodeCost CostFromJson(const Parsed& json) {
  CodeCost cost;
  for (const auto& [name, part] : kCodeCosts) cost.*part = json.value(name, 0.0);
  return cost;
}

}  // namespace

Json DiagnosisToJson(const Diagnosis& diagnosis) {
  Json entry = {{"of", diagnosis.subject},
                {"bound", NameIn(kBoundNames, diagnosis.bound)},
                {"summary", diagnosis.summary},
                {"findings", Json::array()}};
  for (const Flaw& flaw : diagnosis.flaws) {
    entry["findings"].push_back({{"kind", NameIn(Flaw::kKindNames, flaw.kind)},
                                 {"evidence", flaw.evidence},
                                 {"advice", flaw.advice}});
    SetUnlessEmpty(entry["findings"].back(), "at", flaw.place);
  }
  if (diagnosis.cost.instructions > 0) entry["cost"] = CostToJson(diagnosis.cost);
  for (const auto& [place, text, cost] : diagnosis.lines)
    entry["lines"].push_back({{"at", place}, {"text", text}, {"cost", CostToJson(cost)}});
  SetUnlessEmpty(entry, "lacks_line_info", diagnosis.lacks_line_info);
  return entry;
}

Diagnosis DiagnosisFromJson(const Parsed& entry) {
  Diagnosis diagnosis{entry.at("of"), ValueIn<Bound>(kBoundNames, entry.at("bound")),
                      entry.at("summary")};
  for (const Parsed& flaw : entry.at("findings")) {
    diagnosis.flaws.push_back({ValueIn<Flaw::Kind>(Flaw::kKindNames, flaw.at("kind")),
                               flaw.at("evidence"), flaw.at("advice"), flaw.value("at", "")});
  }
  diagnosis.cost = CostFromJson(entry.value("cost", Parsed::object()));
  for (const Parsed& line : entry.value("lines", Parsed::array()))
    diagnosis.lines.push_back({line.at("at"), line.at("text"), CostFromJson(line.at("cost"))});
  diagnosis.lacks_line_info = entry.value("lacks_line_info", false);
  return diagnosis;
}

}  // namespace kernelgate::internal
