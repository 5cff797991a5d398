#include "trace/busy_time.hpp"

#include <algorithm>

namespace kernelgate::internal {

void BusyTime::Add(Nanoseconds start, Nanoseconds end) {
  if (end > start) stretches_.push_back({start, end, end - start});
  if (stretches_.size() < 2 * most_kept_) return;
  Settle();
  Coarsen();
}

void BusyTime::Settle() {
  if (settled_ == stretches_.size()) return;
  const auto earlier = [](const Stretch& a, const Stretch& b) { return a.start < b.start; };
  const auto density = [](const Stretch& s) { return Seconds(s.busy) / Seconds(s.end - s.start); };
  const auto fresh = stretches_.begin() + static_cast<std::ptrdiff_t>(settled_);
  std::sort(fresh, stretches_.end(), earlier);
  std::inplace_merge(stretches_.begin(), fresh, stretches_.end(), earlier);
  auto last = stretches_.begin();
  for (auto next = last + 1; next != stretches_.end(); ++next) {
    if (next->start >= last->end) {
      *++last = *next;
      continue;
    }
    const Nanoseconds overlap = std::min(last->end, next->end) - next->start;
    const double twice_busy = density(*last) * density(*next);
    last->busy += next->busy - std::chrono::round<Nanoseconds>(overlap * twice_busy);
    last->end = std::max(last->end, next->end);
  }
  stretches_.erase(last + 1, stretches_.end());
  settled_ = stretches_.size();
}

void BusyTime::Coarsen() {
  constexpr std::size_t kGroup = 8;
  if (stretches_.size() <= most_kept_) return;
  const std::size_t old = stretches_.size() - most_kept_;
  std::size_t kept = 0;
  for (std::size_t i = 0; i < stretches_.size(); ++i) {
    if (i < old && i % kGroup != 0) {
      stretches_[kept - 1].end = stretches_[i].end;
      stretches_[kept - 1].busy += stretches_[i].busy;
    } else {
      stretches_[kept++] = stretches_[i];
    }
  }
  stretches_.resize(kept);
  settled_ = kept;
}

Nanoseconds BusyTime::Total() {
  Settle();
  Nanoseconds total{};
  for (const Stretch& stretch : stretches_) total += stretch.busy;
  return total;
}

Nanoseconds BusyTime::FirstStart() {
  Settle();
  return stretches_.empty() ? Nanoseconds() : stretches_.front().start;
}

Nanoseconds BusyTime::LastEnd() {
  Settle();
  return stretches_.empty() ? Nanoseconds() : stretches_.back().end;
}

std::vector<Period> BusyTime::Outline(std::size_t most) {
  Settle();
  if (stretches_.empty()) return {};
  // Only the longest gaps are kept.
  std::vector<Nanoseconds> gaps;
  gaps.reserve(stretches_.size());
  for (std::size_t i = 1; i < stretches_.size(); ++i)
    gaps.push_back(stretches_[i].start - stretches_[i - 1].end);
  Nanoseconds closed{};
  if (gaps.size() >= most) {
    const auto place = gaps.end() - static_cast<std::ptrdiff_t>(most);
    std::nth_element(gaps.begin(), place, gaps.end());
    closed = *place;
  }
  std::vector<Period> outline;
  for (const Stretch& stretch : stretches_) {
    if (outline.empty() || stretch.start - outline.back().end > closed)
      outline.push_back({stretch.start});
    outline.back().end = stretch.end;
  }
  return outline;
}

}  // namespace kernelgate::internal
