#include "gate/causes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <sstream>

#include "gate/shift.hpp"
#include "result/hardware_counters.hpp"
#include "trace/kernel_names.hpp"

namespace kernelgate::internal {
namespace {

std::string LaunchText(const Work& work) {
  std::ostringstream text;
  text << "<<<" << work.grid << ", " << work.block << ">>>";
  return text.str();
}

std::vector<std::string> Differences(const Work& before, const Work& after) {
  std::vector<std::string> parts;
  const auto compare = [&](const char* what, double old_value, double new_value, Unit unit) {
    if (old_value == new_value || std::max(old_value, new_value) == Resources::kUnknown) return;
    parts.push_back(fmt::format("{} {}, was {}", what, Format({new_value, unit}, 7),
                                Format({old_value, unit}, 7)));
  };
  const double old_time = before.time.count();
  const double new_time = after.time.count();
  if (old_time > 0 && new_time > 0 &&
      std::abs(new_time - old_time) > Tolerance().Of(old_time) / 2) {
    parts.push_back(DescribeMove({new_time, Unit::kSeconds}, old_time));
  }
  compare("calls", static_cast<double>(before.count), static_cast<double>(after.count),
          Unit::kNumber);
  compare("bytes", static_cast<double>(before.bytes), static_cast<double>(after.bytes),
          Unit::kBytes);
  if (before.grid != after.grid || before.block != after.block) {
    parts.push_back(fmt::format("launch {}, was {}", LaunchText(after), LaunchText(before)));
  }
  const Resources& was = before.resources;
  compare("registers", was.registers, after.resources.registers, Unit::kNumber);
  compare("local memory", was.local_bytes, after.resources.local_bytes, Unit::kBytes);
  compare("shared memory", was.shared_bytes, after.resources.shared_bytes, Unit::kBytes);
  return parts;
}

std::string Size(const Work& work) {
  return CountOf(work.count, "call") + (work.time > Seconds() ? ", " + Format(work.time) : "");
}

std::vector<std::string> FindMovedWork(const std::vector<Work>& before,
                                       const std::vector<Work>& after) {
  constexpr std::size_t kMostCauses = 8;
  std::map<WorkKey, const Work*> gone;
  for (const Work& work : before) gone[work.key] = &work;
  std::multimap<Seconds, std::string, std::greater<>> by_effect;
  const auto add = [&](Seconds effect, const Work& work, const std::string& text) {
    by_effect.emplace(std::chrono::abs(effect), DisplayName(Label(work.key)) + ": " + text);
  };
  for (const Work& work : after) {
    const auto old = gone.extract(work.key);
    if (!old) {
      add(work.time, work, "appeared, " + Size(work));
    } else if (const std::vector<std::string> parts = Differences(*old.mapped(), work);
               !parts.empty()) {
      add(work.time - old.mapped()->time, work, fmt::to_string(fmt::join(parts, "; ")));
    }
  }
  for (const auto& [key, work] : gone) add(work->time, *work, "vanished, was " + Size(*work));

  std::vector<std::string> causes;
  for (const auto& cause : by_effect) {
    if (causes.size() == kMostCauses) {
      causes.push_back(fmt::format("and {} more", by_effect.size() - kMostCauses));
      break;
    }
    causes.push_back(cause.second);
  }
  return causes;
}

}  // namespace

std::string DescribeMove(Quantity now, double before) {
  const int digits = DigitsToTellApart(now, before);
  return fmt::format("{}, was {}{}", Format(now, digits), Format({before, now.unit}, digits),
                     PercentFrom(before, now.value));
}

std::vector<std::string> FindCauses(const ObservationData& before, const ObservationData& after) {
  constexpr double kBeyondJitter = 0.15;
  if (!before.gpu || !after.gpu) return {};
  std::vector<std::string> causes = FindMovedWork(before.gpu->breakdown, after.gpu->breakdown);
  for (const auto& [name, value] : after.values) {
    const auto old = IsHardwareCounter(name) ? before.values.find(name) : before.values.end();
    if (old != before.values.end() && std::abs(value - old->second) > kBeyondJitter * old->second)
      causes.push_back(name + " " + DescribeMove({value, UnitOfCounter(name)}, old->second));
  }
  return causes;
}

}  // namespace kernelgate::internal
