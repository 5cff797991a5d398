#include "trace/call_log.hpp"

#include <array>
#include <ostream>

#include "base/units.hpp"
#include "trace/sample.hpp"
#include "trace/short_names.hpp"

namespace kernelgate {

std::ostream& operator<<(std::ostream& out, const Dim3& size) {
  if (size.y == 1 && size.z == 1) return out << size.x;
  return out << '(' << size.x << ", " << size.y << ", " << size.z << ')';
}

std::ostream& operator<<(std::ostream& out, const Activity& activity) {
  if (activity.kind == ActivityKind::kKernel) {
    return out << internal::DisplayName(activity.name) << "<<<" << activity.grid << ", "
               << activity.block << ">>>";
  }
  // No copy or memset is recorded with 0 bytes, unless CUPTI does not tell its size.
  if (activity.bytes == 0) return out << activity.name;
  out << activity.name << ' '
      << internal::Format({static_cast<double>(activity.bytes), internal::Unit::kBytes}, 7);
  if (activity.count > 1) out << " in " << activity.count << " copies";
  if (activity.kind == ActivityKind::kMemset) return out;
  constexpr std::array kMemory = {"unknown", "pageable", "pinned", "device", "array", "managed"};
  return out << " from " << kMemory.at(static_cast<std::size_t>(activity.source)) << " to "
             << kMemory.at(static_cast<std::size_t>(activity.destination)) << " memory";
}

namespace internal {

void CallLog::Append(const CallLog& later) {
  const std::size_t total = items + later.items;
  for (const Step& step : later.steps) AddItem(step, steps, *this);
  for (const HostCall& call : later.waits) AddItem(call, waits, *this);
  for (const HostCall& call : later.allocations) AddItem(call, allocations, *this);
  items = total;
}

Activity ToActivity(const Step& step) {
  const DeviceRecord& record = step.record;
  return {record.kind,       Label(KeyOf(record)),
          record.stream,     step.site.ranges ? *step.site.ranges : std::vector<std::string>(),
          record.grid,       record.block,
          record.bytes,      record.count,
          record.direction,  record.source,
          record.destination};
}

}  // namespace internal
}  // namespace kernelgate
