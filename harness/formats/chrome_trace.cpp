#include "formats/chrome_trace.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "formats/json_text.hpp"
#include "trace/short_names.hpp"

namespace kernelgate::internal {
namespace {

class Writer {
 public:
  void AddRow(const std::string& name, const Timeline& timeline) {
    ++process_;
    tracks_.clear();
    Add({{"ph", "M"}, {"name", "process_name"}, {"pid", process_}, {"args", {{"name", name}}}});
    std::map<std::uint32_t, std::vector<Nanoseconds>> lanes;
    for (const Span& span : timeline) {
      // Slices of one track may not overlap, but the nodes of a graph in one stream do.
      std::vector<Nanoseconds>& ends = lanes[span.stream];
      const auto free = std::find_if(ends.begin(), ends.end(),
                                     [&](Nanoseconds end) { return end <= span.start; });
      const auto lane = static_cast<std::size_t>(free - ends.begin());
      ends.resize(std::max(ends.size(), lane + 1));
      ends[lane] = span.start + span.length;
      const std::string track =
          "stream " + std::to_string(span.stream) + (lane > 0 ? "+" + std::to_string(lane) : "");
      const std::string label = Label(span.key);
      AddSlice(track, DisplayName(label), span.start, ends[lane],
               span.key.kind == ActivityKind::kKernel ? Json{{"kernel", label}}
                                                      : Json{{"bytes", span.bytes}});
      FollowRanges(span);
    }
    CloseRanges(0);
  }

  std::string Finish() const {
    return "{\"displayTimeUnit\": \"ns\", \"traceEvents\": [" + events_ + "\n]}\n";
  }

 private:
  struct Open {
    std::string name;
    Nanoseconds start;
    Nanoseconds end;
  };

  void Add(const Json& event) {
    events_.append(events_.empty() ? "\n" : ",\n").append(Dump(event));
  }

  void AddSlice(const std::string& track, const std::string& name, Nanoseconds start,
                Nanoseconds end, const Json& args) {
    using Microseconds = std::chrono::duration<double, std::micro>;
    const auto [found, is_new] = tracks_.try_emplace(track, last_track_ + 1);
    if (is_new) {
      Add({{"ph", "M"},
           {"name", "thread_name"},
           {"pid", process_},
           {"tid", ++last_track_},
           {"args", {{"name", track}}}});
    }
    Add({{"ph", "X"},
         {"name", name},
         {"pid", process_},
         {"tid", found->second},
         {"ts", Microseconds(start).count()},
         {"dur", Microseconds(end - start).count()},
         {"args", args}});
  }

  void FollowRanges(const Span& span) {
    const std::vector<std::string> names = span.ranges ? *span.ranges : std::vector<std::string>();
    std::size_t same = 0;
    while (same < std::min(open_.size(), names.size()) && open_[same].name == names[same]) ++same;
    // Work on another stream may outlast the range that was launched next.
    for (std::size_t depth = same; depth < std::min(open_.size(), names.size()); ++depth) {
      open_[depth].end = std::min(open_[depth].end, span.start);
    }
    CloseRanges(same);
    for (std::size_t depth = same; depth < names.size(); ++depth)
      open_.push_back({names[depth], span.start, {}});
    for (Open& range : open_) range.end = std::max(range.end, span.start + span.length);
  }

  void CloseRanges(std::size_t keep) {
    for (; open_.size() > keep; open_.pop_back()) {
      const Open& range = open_.back();
      AddSlice("NVTX " + std::to_string(open_.size()), range.name, range.start, range.end,
               Json::object());
    }
  }

  std::string events_;
  int process_ = 0;
  int last_track_ = 1'000'000;  // Clear of the ids of the processes.
  std::map<std::string, int> tracks_;
  std::vector<Open> open_;
};

}  // namespace

std::string ChromeTrace(const Report& report) {
  Writer writer;
  std::set<std::pair<std::string_view, std::string_view>> shown;
  for (const Judged& one : report.judged) {
    const std::optional<GpuDetails>& gpu = one->gpu;
    if (gpu && !gpu->timeline.empty() && shown.emplace(one->executable, one->name).second)
      writer.AddRow(one->name, gpu->timeline);
  }
  return writer.Finish();
}

}  // namespace kernelgate::internal
